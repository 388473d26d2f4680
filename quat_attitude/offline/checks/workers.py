"""Work in parallel, a process for each item, so that one that dies takes no other with it.

The standard library's pools will not do. When a worker is killed, `ProcessPoolExecutor` fails all
the other items, and `multiprocessing.Pool` waits for ever.
"""

from __future__ import annotations

import itertools
import multiprocessing
import signal
import tempfile
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from quat_attitude.offline.signals import Stopped, stopping_on_signals

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Work = Callable[[Item], Outcome]

_GRACE_S = 1.0  # for a worker to delete its temporary files


@dataclass(frozen=True)
class WorkerDied:
    status: int

    def __str__(self) -> str:
        if self.status >= 0:
            return f"its worker ended with status {self.status}, and no verdict."
        hint = " If memory ran out, give a smaller --jobs." * (-self.status == signal.SIGKILL)
        return f"its worker was killed by signal {-self.status}.{hint}"


def in_processes(
    work: Work[Item, Outcome], items: Sequence[Item], workers: int
) -> Generator[tuple[int, Outcome | WorkerDied], None, None]:
    """Give each item's index and outcome as it is done. Closing this ends the workers."""
    waiting = enumerate(items)
    running: dict[Any, tuple[int, multiprocessing.Process]] = {}  # by the end of its pipe
    with tempfile.TemporaryDirectory() as scratch:
        try:
            while True:
                for index, item in itertools.islice(waiting, workers - len(running)):
                    ours, theirs = multiprocessing.Pipe(duplex=False)
                    process = multiprocessing.Process(
                        target=_serve, args=(work, item, theirs, scratch)
                    )
                    process.start()
                    running[ours] = index, process
                    theirs.close()
                if not running:
                    return
                for pipe in wait(running):
                    index, process = running[pipe]
                    outcome = _collect(pipe, process)
                    del running[pipe]
                    yield index, outcome
        finally:
            for _, process in running.values():
                process.terminate()
            for _, process in running.values():
                process.join(_GRACE_S)
                process.kill()
                process.join()


def _collect(pipe: Any, process: multiprocessing.Process) -> Any:
    with pipe:
        try:
            return pipe.recv()
        except (EOFError, OSError):
            process.join()
            return WorkerDied(process.exitcode or 0)
        finally:
            process.join(_GRACE_S)


def _serve(work: Work[Item, Outcome], item: Item, pipe: Connection, scratch: str) -> None:
    tempfile.tempdir = scratch  # which the parent clears, even if this process is killed
    with suppress(Stopped), stopping_on_signals():
        threading.Thread(
            target=_stop_with_parent, args=(threading.get_ident(),), daemon=True
        ).start()
        pipe.send(work(item))
        return
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)


def _stop_with_parent(worker: int) -> None:
    """A parent that is killed cannot end its workers."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.pthread_kill(worker, signal.SIGTERM)
