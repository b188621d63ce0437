"""Lets a command finish its files when it is told to stop."""

import contextlib
import signal
from typing import Iterator, List

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_STATUS_BASE = 128  # a shell's status for a signal is this plus its number


@contextlib.contextmanager
def deferred_signals() -> Iterator[List[int]]:
    """Gives a list that gains an exit status for each signal. `nohup` keeps its effect."""
    statuses: List[int] = []
    before = {number: signal.getsignal(number) for number in _STOPPING}
    for number, handler in before.items():
        if number != signal.SIGHUP or handler != signal.SIG_IGN:
            signal.signal(number, lambda number, _: statuses.append(_STATUS_BASE + number))
    try:
        yield statuses
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
