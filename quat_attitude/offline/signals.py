"""Turns a request to stop into an exception, so that temporary files and workers are cleaned up."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stopped(BaseException):
    """Not an Exception, which a reader of damaged files would catch."""


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so."""
    before = {each: signal.getsignal(each) for each in STOPS}

    def stop(number: int, _: object) -> None:
        # A second one must not cut the clearing short. With SIG_IGN, one that has come is an error.
        for each in STOPS:
            signal.signal(each, lambda *_: None)
        raise Stopped(f"Stopped by {signal.Signals(number).name} before the work was done.")

    try:
        for each, handler in before.items():
            if handler != signal.SIG_IGN:
                signal.signal(each, stop)
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
