PYTHON ?= python3
BIN := .venv/bin
PIP := env -u PYTHONPATH $(BIN)/pip install --quiet --disable-pip-version-check
SOURCES := setup.py package.xml $(shell find quat_attitude -name '*.py' -o -name '*.bin')
# This folder goes last on the path, or the source would hide the compiled package.
RUN_TRAINING := 'import sys; sys.path.append("$(CURDIR)"); from training.cli import main; main()'

.PHONY: demo install test test-long lint coverage docs platforms setup train score

# This runs the source as it is, so nothing is compiled.
demo: | $(BIN)/quat-attitude
	env -u PYTHONPATH $(BIN)/python -m quat_attitude demo
	@test -e .venv/installed || echo "For a compiled build, which is much faster, run: make install"

install: .venv/installed

# With ROS 2 sourced, this goes on to build and test with colcon.
test: setup
	env -u PYTHONPATH $(BIN)/pytest --numprocesses auto --dist worksteal -m "not long"
ifdef ROS_DISTRO
	test/with-colcon
endif

test-long: setup
	env -u PYTHONPATH $(BIN)/pytest -m long test/test_compiled.py

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

coverage: .venv/tools
	PYTHONPATH=. $(BIN)/coverage run test/vectors.py
	$(BIN)/coverage report

docs: | $(BIN)/quat-attitude
	PYTHONPATH=. $(BIN)/python docs/parameters.py > docs/parameters.md
	PYTHONPATH=. $(BIN)/python docs/titles.py > docs/titles.md

# docs/noise-model.md has the options, as in: make train TRAIN="--trials DATA --steps 500"
train: install
	OMP_NUM_THREADS=1 $(BIN)/python -I -u -c $(RUN_TRAINING) quat_attitude/noise_model.bin $(TRAIN)

# As in: make score SCORE="--trials DATA --against before.json"
score: setup
	OMP_NUM_THREADS=1 $(BIN)/python benchmarks/score.py $(SCORE)

# Before a release. It needs what `.ci/run` installs.
platforms:
	.ci/digests {x86_64,aarch64}-3.{10..14}
	.ci/pypi-rclpy kilted
platforms: SHELL := bash

setup: .venv/installed .venv/tools

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(BIN)/quat-attitude: | $(BIN)/pip
	$(PIP) --no-compile --editable .

.venv/installed: $(SOURCES) | $(BIN)/quat-attitude
	@echo "Compiling, which takes about a minute"
	rm -rf build/lib.*
	$(PIP) .
	touch $@

.venv/tools: requirements-dev.txt | $(BIN)/quat-attitude
	$(PIP) -r $<
	touch $@
