"""The build, when it cannot compile, and the sdist. `.ci/digests` installs from that."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
FAILURES = {
    "a newer mypy finds an error": "raise SystemExit(1)",
    "mypy crashes": "raise AssertionError('internal error')",
}


def files_of(folder):
    kept = ("quat_attitude", "launch", "config", "resource")
    return {*folder.iterdir(), *(path for name in kept for path in (folder / name).rglob("*"))}


@pytest.mark.parametrize("failure", FAILURES)
def test_it_installs_uncompiled_and_writes_only_where_it_is_told(tmp_path, failure):
    for name in ("mypy", "mypyc"):
        (tmp_path / "path" / name).mkdir(parents=True)
        (tmp_path / "path" / name / "__init__.py").touch()
    (tmp_path / "path/mypy/version.py").write_text("__version__ = '99.0.0'")
    (tmp_path / "path/mypyc/build.py").write_text(
        "import pathlib\n"
        "def mypycify(paths, target_dir='build', **_):\n"
        "    print('C goes to', pathlib.Path(target_dir).resolve())\n"
        f"    {FAILURES[failure]}\n"
    )
    stale = [tmp_path / place / "quat_attitude/core/scalar.so" for place in ("base/lib", "site")]
    for path in stale:  # from a build that did compile
        path.parent.mkdir(parents=True)
        path.touch()
    before = files_of(ROOT)
    command = [sys.executable, "-B", "setup.py", "egg_info", "--egg-base", tmp_path]
    command += ["build", "--build-base", tmp_path / "base", "--build-lib", tmp_path / "base/lib"]
    command += ["install_lib", "--install-dir", tmp_path / "site"]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "path")}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "installing uncompiled" in done.stderr
    assert f"C goes to {tmp_path.resolve() / 'base'}" in done.stdout
    advice = (tmp_path / "site/quat_attitude/uncompiled.txt").read_text()
    assert advice in done.stderr
    assert advice.partition("in the workspace: ")[2] in (ROOT / "docs/install.md").read_text()
    for path in stale:
        assert path.with_suffix(".py").exists()
        assert not path.exists()
    assert files_of(ROOT) == before


def test_the_sdist_holds_all_that_the_build_checks_itself_with(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    subprocess.run([sys.executable, "setup.py", "-q", "sdist"], cwd=source, check=True)
    shutil.unpack_archive(*source.glob("dist/*.tar.gz"), tmp_path / "sdist")
    (unpacked,) = (tmp_path / "sdist").iterdir()
    assert (unpacked / "test/data/digest.json").exists()
    subprocess.run([sys.executable, "test/vectors.py", "--help"], cwd=unpacked, check=True)


def test_an_editable_install_does_not_try_to_compile(tmp_path):
    (tmp_path / "mypy.py").write_text("raise AssertionError('mypy was imported')")
    # colcon's `develop` runs build_ext. Here the word is only a folder, so nothing is installed.
    command = [sys.executable, "-B", "setup.py", "build_ext", "--build-temp", "develop"]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert "in an editable install" in done.stderr
    assert "mypy was imported" not in done.stderr
