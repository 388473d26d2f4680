"""The command as a process: signals, a worker that dies, a full disk, and odd file names."""

import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import tumbling
from recordings import Messages, write_bag

COMMAND = [sys.executable, "-m", "quat_attitude"]
PATIENCE_S = 120


@pytest.fixture
def bag(tmp_path):
    (tmp_path / "temp").mkdir()
    return write_bag(tmp_path / "bag", Messages().imu(tumbling(20).with_noise()))


def options(folder):
    environment = {**os.environ, "TMPDIR": str(folder / "temp"), "PYTHONIOENCODING": "utf-8:strict"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return {"cwd": folder, "env": environment, **pipes}


def heed_interrupts():
    """A child of a background job would inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def holders(path):
    """List the processes that have a file open."""
    found = set()
    for link in Path("/proc").glob("[0-9]*/fd"):
        try:
            if any(os.readlink(each) == str(path) for each in link.iterdir()):
                found.add(int(link.parent.name))
        except OSError:
            continue
    return found - {os.getpid()}


@contextmanager
def checking(folder, names, command=COMMAND):
    """Check some pipes, which keep their workers waiting, and then the bag."""
    pipes = [folder / name for name in names]
    for pipe in pipes:
        os.mkfifo(pipe)
    ends = [os.open(pipe, os.O_RDWR) for pipe in pipes]
    arguments = ["check", *names, "bag", "-j2", "--max-gaps=0", "--junit=out.xml"]
    process = subprocess.Popen(
        [*command, *arguments],
        start_new_session=True,
        preexec_fn=heed_interrupts,
        **options(folder),
    )
    try:
        deadline = time.monotonic() + PATIENCE_S
        while not all(map(holders, pipes)):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        yield process, pipes
    finally:
        process.kill()
        process.wait()
        for end in ends:
            os.close(end)


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)], ids=["TERM", "^C"]
)
def test_a_stopped_check_ends_its_workers_and_leaves_nothing(tmp_path, bag, send, number):
    with checking(tmp_path, ["a.csv", "b.csv"]) as (process, pipes):
        send(process.pid, number)
        text = process.communicate(timeout=PATIENCE_S)[0]
        assert not any(map(holders, pipes))
    assert process.returncode == 2
    assert text == f"quat-attitude: Stopped by {number.name} before the work was done.\n"
    assert {each.name for each in tmp_path.iterdir()} == {"a.csv", "b.csv", "bag", "temp"}
    assert not any((tmp_path / "temp").iterdir())


def test_two_signals_at_once_stop_it_quietly():
    code = """if True:
        import os, signal, contextlib
        from quat_attitude.offline.signals import STOPS, Stopped, stopping_on_signals
        with contextlib.suppress(Stopped), stopping_on_signals():
            signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
            os.kill(os.getpid(), signal.SIGINT)
            os.kill(os.getpid(), signal.SIGTERM)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
            print("not stopped")
    """
    assert subprocess.check_output([sys.executable, "-c", code], stderr=subprocess.STDOUT) == b""


@pytest.mark.parametrize("method", ["fork", "forkserver"])  # the latter from Python 3.14 on
def test_the_workers_of_a_killed_check_end(tmp_path, tmp_path_factory, bag, method):
    code = f"import multiprocessing as m, quat_attitude.cli as c; m.set_start_method({method!r})"
    short = tmp_path_factory.mktemp("t")  # the server's socket must have a path of under 108 bytes
    command = ["env", f"TMPDIR={short}", sys.executable, "-c", f"{code}; c.main()"]
    with checking(tmp_path, ["a.csv", "b.csv"], command) as (process, pipes):
        process.kill()
        process.communicate(timeout=PATIENCE_S)  # until all who share its output have ended
        assert not any(map(holders, pipes))


def test_a_killed_worker_is_an_error_and_the_rest_are_checked(tmp_path, bag):
    with checking(tmp_path, ["a.csv"]) as (process, pipes):
        os.kill(*holders(pipes[0]), signal.SIGKILL)
        text = process.communicate(timeout=PATIENCE_S)[0]
    assert process.returncode == 2
    assert "ERROR a.csv: its worker was killed" in text
    assert "ok bag" in text
    suite = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert [suite.get(key) for key in ("tests", "errors", "failures")] == ["2", "1", "0"]


@pytest.mark.parametrize("room", [1000, 50_000])
@pytest.mark.parametrize("output", ["--output=out", "--output=out.csv", "--plot=out.png"])
def test_a_full_disk_gets_a_sentence_and_leaves_nothing(tmp_path, bag, output, room):
    done = subprocess.run(
        [*COMMAND, "replay", "bag", output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        **options(tmp_path),
    )
    assert done.returncode == 2
    assert done.stdout.splitlines()[-1].startswith("quat-attitude: ")
    assert "Traceback" not in done.stdout
    assert {each.name for each in tmp_path.iterdir()} == {"bag", "temp"}
    assert not any((tmp_path / "temp").iterdir())


@pytest.mark.parametrize(
    "arguments",
    [
        ["replay", "--plot=\udcff.svg", "-o", "\udcff"],
        ["replay", "--plot=a.png", "-o", "\udcff.csv", "--json"],
        ["check", "--update", "--junit=a.xml"],
    ],
    ids=["bag", "csv", "check"],
)
def test_a_name_need_not_be_utf8(tmp_path, bag, arguments):
    name = bag.rename(tmp_path / os.fsdecode(b"caf\xe9")).name
    done = subprocess.run([*COMMAND, *arguments, name], **options(tmp_path))
    assert done.returncode == 0, done.stdout
    assert len(list(tmp_path.iterdir())) == 4
