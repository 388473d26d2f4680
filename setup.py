"""Builds the package, with its integer code compiled by mypyc where that is possible."""

import json
import os
import re
import shutil
import subprocess
import sys
from glob import glob
from pathlib import Path
from xml.etree import ElementTree

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.install_lib import install_lib
from setuptools.errors import CCompilerError

NAME = "quat_attitude"
MANIFEST = ElementTree.parse("package.xml").getroot()
ADVICE = "uncompiled.txt"  # the node logs what this holds
COMPILED = [
    *(
        f"{NAME}/wire/{name}.py"
        for name in ("batch", "cdr", "decoders", "edge", "inputs", "messages", "outputs")
    ),
    *(f"{NAME}/ros/{name}.py" for name in ("arrivals", "node", "waitset", "watchdog")),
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


# What to run after a build that could not compile. Ubuntu 24.04 refuses a bare `pip install`.
REBUILD = f"colcon build --packages-select {NAME}"
GET_MYPY = "PIP_BREAK_SYSTEM_PACKAGES=1 pip install --user mypy==2.5.0"
GET_COMPILER = "sudo apt install gcc python3-dev"


def say_uncompiled(reason, remedy):
    advice = (
        "Uncompiled, it gives the same results, but the node takes more CPU and replay is far "
        f"slower. The reason: {reason}. To compile it, {remedy}"
    )
    print(f"{NAME}: installing uncompiled. {advice}", file=sys.stderr)
    return advice


def placeholder():
    """Tell setuptools that there is something to compile. BuildOrSay finds out what."""
    if {"develop", "editable_wheel"} & set(sys.argv):
        reason = "in an editable install, compiled modules would hide your edits"
        say_uncompiled(reason, "build without --symlink-install or --editable.")
        return []
    return [Extension(f"{NAME}.compiled", [])]


def typeshed_with_i64(folder):
    """Debian 12's mypy 1.0 can compile machine words, but its stubs lack their type. Add that."""
    import mypy

    typeshed = Path(folder, "typeshed")
    shutil.copytree(Path(mypy.__file__).with_name("typeshed"), typeshed, dirs_exist_ok=True)
    binary = ("add", "sub", "mul", "floordiv", "mod", "and", "or", "xor", "lshift", "rshift")
    methods = [
        "__init__(self, x: object) -> None",
        "__int__(self) -> int",
        "__index__(self) -> int",
    ]
    methods += [f"__{r}{name}__(self, x: i64) -> i64" for name in binary for r in ("", "r")]
    methods += [f"__{name}__(self) -> i64" for name in ("neg", "pos", "invert")]
    methods += [f"__{name}__(self, x: i64) -> bool" for name in ("lt", "le", "gt", "ge")]
    with (typeshed / "stubs/mypy-extensions/mypy_extensions.pyi").open("a") as stubs:
        stubs.write("class i64:\n" + "".join(f"    def {each}: ...\n" for each in methods))
    return typeshed


def translate(folder):
    """Translate the integer code to C in a folder, and give its extension modules."""
    from mypy.version import __version__ as mypy_version
    from mypyc.build import mypycify

    version = tuple(int(part) for part in mypy_version.split(".")[:2])
    if version < (1, 0):
        raise RuntimeError(f"mypy {mypy_version} has no machine words")
    options = ["--config-file=", "--no-site-packages", "--ignore-missing-imports"]
    options += ["--follow-imports=silent", "--cache-dir=/dev/null"]
    if version < (1, 4):
        options.append(f"--custom-typeshed-dir={typeshed_with_i64(folder)}")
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
    """Modules that an earlier build compiled would hide newer source. Its advice goes too."""
    for path in [*Path(folder).rglob("*.so"), *Path(folder).rglob(ADVICE)]:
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
            remedy = GET_COMPILER if isinstance(error, CCompilerError) else GET_MYPY
            advice = say_uncompiled(reason, f"run this in the workspace: {remedy} && {REBUILD}")
            self.extensions = []
            remove_compiled(self.build_lib)
            Path(self.build_lib, NAME, ADVICE).write_text(advice, encoding="utf-8")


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
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    url=MANIFEST.findtext("url"),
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
        "zstandard",
        "lz4",
        "matplotlib>=3.5",
        "scipy>=1.8",
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            f"attitude_node = {NAME}.ros.main:main",
            f"quat-attitude = {NAME}.cli:main",
        ],
        "ros2cli.command": [f"attitude = {NAME}.ros2_command:AttitudeCommand"],
    },
    ext_modules=placeholder(),
    cmdclass={"build_ext": BuildOrSay, "install_lib": InstallAfresh},
    zip_safe=False,
)
