PYTHON ?= python3
BIN := .venv/bin
SOURCES := setup.py package.xml $(shell find quat_attitude -name '*.py')

.PHONY: demo test lint coverage setup docs

demo: .venv/installed
	$(BIN)/quat-attitude demo

# With ROS 2 sourced, this goes on to build and test with colcon.
test: setup
	env -u PYTHONPATH $(BIN)/pytest
ifdef ROS_DISTRO
	test/with-colcon
endif

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

coverage: setup
	PYTHONPATH=. $(BIN)/coverage run test/vectors.py
	$(BIN)/coverage report

docs: .venv/installed
	$(BIN)/python docs/parameters.py > docs/parameters.md

setup: .venv/installed .venv/tools

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: $(SOURCES) | $(BIN)/pip
	@echo "Installing and compiling, which takes about three minutes"
	rm -rf build/lib.*
	env -u PYTHONPATH $(BIN)/pip install --quiet .
	touch $@

.venv/tools: requirements-dev.txt | $(BIN)/pip
	env -u PYTHONPATH $(BIN)/pip install --quiet -r $<
	touch $@
