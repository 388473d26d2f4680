"""Builds the package, with its integer code compiled by mypyc where that is possible."""

import json
import os
import re
import subprocess
import sys
from glob import glob
from pathlib import Path
from xml.etree import ElementTree

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.install_lib import install_lib

NAME = "quat_attitude"
MANIFEST = ElementTree.parse("package.xml").getroot()
COMPILED = [
    *(f"{NAME}/wire/{name}.py" for name in ("decoders", "edge", "inputs", "outputs")),
    *sorted(
        path
        for folder in ("core", "engine")
        for path in glob(f"{NAME}/{folder}/**/*.py", recursive=True)
        if Path(path).stem not in ("__init__", "word")
    ),
]

# Most of mypyc's C runs once or seldom: the wrappers for callers in Python, and the modules'
# initialisers. Optimising that fully would make the build half as long again.
SELDOM_RUN = re.compile(
    r"^(?=[\w *]*(CPyPy_|CPyInit|CPyExec_|CPyGlobalsInit|___top_level__|_set_|_vectorcall)"
    r"\w*\(.*\)\s\{$)",
    re.MULTILINE,
)


def say_uncompiled(reason):
    print(f"{NAME}: installing uncompiled (same results, slower): {reason}", file=sys.stderr)


def placeholder():
    """Tell setuptools that there is something to compile. BuildOrSay finds out what."""
    if {"develop", "editable_wheel"} & set(sys.argv):
        say_uncompiled("in an editable install, compiled modules would hide your edits")
        return []
    return [Extension(f"{NAME}.compiled", [])]


def translate(folder):
    """Translate the integer code to C in a folder, and give its extension modules."""
    from mypy.version import __version__ as mypy_version
    from mypyc.build import mypycify

    if tuple(int(part) for part in mypy_version.split(".")[:2]) < (1, 9):
        raise RuntimeError(f"mypy {mypy_version} is older than 1.9")
    options = ["--config-file=", "--no-site-packages", "--ignore-missing-imports"]
    options += ["--follow-imports=silent", "--cache-dir=/dev/null"]
    # As one program, not `separate`: only then are methods called directly, and inlined.
    modules = mypycify(options + COMPILED, opt_level="2", debug_level="0", target_dir=folder)
    for path in Path(folder).glob("__native*.c"):
        path.write_text(SELDOM_RUN.sub('__attribute__((optimize("O1"))) ', path.read_text()))
    for module in modules:
        # Without these, gcc calls every small helper instead of inlining it.
        module.extra_compile_args = [
            *(flag for flag in module.extra_compile_args if flag != "-Werror"),
            "-fno-semantic-interposition",
            "-fno-plt",
            "--param=inline-unit-growth=300",
            "--param=max-inline-insns-auto=100",
            "-w",
            # Even when silenced, this one check takes longer on so large a file than all the rest.
            "-Wno-misleading-indentation",
        ]
    return modules


def digests(package_folder):
    """Run the test vectors, which reach every branch of the engine, on one copy of the package."""
    command = [sys.executable, "-B", "test/vectors.py", "--print"]
    environment = {**os.environ, "PYTHONPATH": str(package_folder)}
    return json.loads(subprocess.check_output(command, env=environment))


def agrees_with_source(package_folder):
    """The source's digests are committed. It is slow to run, so do that only if it was edited."""
    found = digests(package_folder)
    return found == json.loads(Path("test/data/digest.json").read_text()) or found == digests(".")


def remove_compiled(folder):
    """Modules that an earlier build compiled would hide newer source."""
    for path in Path(folder).rglob("*.so"):
        path.unlink()


class BuildOrSay(build_ext):
    """Builds all the extensions or none, and none that change a bit."""

    def run(self):
        if not self.extensions:  # `develop` runs this command all the same
            return
        try:
            self.distribution.ext_modules = translate(os.path.join(self.build_temp, "c"))
            compiler = build_ext(self.distribution)  # a command learns its extensions only once
            compiler.build_lib, compiler.build_temp = self.build_lib, self.build_temp
            compiler.ensure_finalized()
            compiler.run()
            self.extensions = compiler.extensions
            if not agrees_with_source(self.build_lib):
                raise RuntimeError("the compiled code gives other results than its source")
        except (Exception, SystemExit) as error:  # mypy exits on what it takes for an error
            reason = "mypy rejects the source" if isinstance(error, SystemExit) else error
            say_uncompiled(f"compiling failed ({reason}); see docs/install.md")
            self.extensions = []
            remove_compiled(self.build_lib)


class InstallAfresh(install_lib):
    """colcon installs over what is there."""

    def install(self):
        remove_compiled(Path(self.install_dir, NAME))
        return super().install()


setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "noise_model.bin"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    install_requires=[
        "numpy>=1.21",
        "PyYAML",
        "rosbags>=0.11.9",
        "mcap>=1.2",
        "zstandard",
        "lz4",
        "matplotlib>=3.5",
        "scipy>=1.8",
        "orjson>=3.6",
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            f"attitude_node = {NAME}.ros.main:main",
            f"quat-attitude = {NAME}.cli:main",
        ]
    },
    ext_modules=placeholder(),
    cmdclass={"build_ext": BuildOrSay, "install_lib": InstallAfresh},
    zip_safe=False,
)
