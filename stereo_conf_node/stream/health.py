"""What the node tells about itself, once a second."""

import statistics
import threading
import time
from typing import Dict, List, NamedTuple, Sequence

from .mailbox import Mailbox
from .parameters import Options
from .processor import Frame

OK, WARN, ERROR = range(3)
_FIRST_FRAMES = 2  # these also allocate their buffers


class Report(NamedTuple):
    level: int
    state: str
    message: str
    values: Dict[str, str]


class _Sample(NamedTuple):
    frame_ms: float
    latency_ms: float
    frame_quality: float
    trusted_share: float
    cut_confidence: float


class Health:
    def __init__(self, mailbox: Mailbox) -> None:
        self.backend = ""
        self._mailbox, self._lock = mailbox, threading.Lock()
        self._samples: List[_Sample] = []
        self._refusal, self._bad_input = "", ""
        self._published = self._refused = 0
        self._since, self._before = time.monotonic(), self._totals()

    def note_frame(self, frame: Frame, frame_time: float, latency: float) -> None:
        result = frame.result
        with self._lock:
            self._samples.append(_Sample(1000 * frame_time, 1000 * latency, *result[2:5]))
            self._published += 1
            if not result.usable:
                self._refused += 1
                self._refusal = result.reason
                self._bad_input = self._bad_input if frame.camera else result.reason

    def note_bad_input(self, reason: str) -> None:
        with self._lock:
            self._bad_input = reason

    def report(self, options: Options, silences: Sequence[str], misspelt: Sequence[str]) -> Report:
        """Covers the time since the last report."""
        with self._lock:
            samples, refusal, bad_input = self._samples, self._refusal, self._bad_input
            self._samples, self._refusal, self._bad_input = [], "", ""
        now, totals = time.monotonic(), self._totals()
        new = {name: count - self._before[name] for name, count in totals.items()}
        usual = _Sample(*map(statistics.median, zip(*samples))) if samples else None
        values = {
            "backend": self.backend,
            "input_rate_hz": f"{new['pairs'] / (now - self._since):.1f}",
            "output_rate_hz": f"{new['published'] / (now - self._since):.1f}",
            **{name: str(count) for name, count in totals.items()},
            "budget_ms": f"{options.budget_ms:g}",
            **{name: f"{value:.3f}" for name, value in zip(_Sample._fields, usual or ())},
            "refusal": refusal,
        }
        self._since, self._before = now, totals

        slow = usual and self._published > _FIRST_FRAMES and usual.frame_ms > options.budget_ms
        for level, state, message in (
            (OK, "starting", "" if self.backend else "compiling the kernels"),
            (ERROR, "bad input", bad_input),
            (ERROR, "starved", "; ".join(silences)),
            (ERROR, "unpaired", "" if new["pairs"] or not new["unpaired"] else self._skew(options)),
            (WARN, "refusing", refusal),
            (WARN, "over budget", _slowness(values) if slow or new["dropped"] else ""),
            (WARN, "misconfigured", "; ".join(misspelt)),
        ):
            if message:
                return Report(level, state, message, values)
        return Report(OK, "running", "matching" if samples else "waiting for images", values)

    def _totals(self) -> Dict[str, int]:
        intake = self._mailbox.intake
        return {
            "pairs": intake.pairer.paired,
            "unpaired": intake.pairer.unpaired,
            "skipped": intake.skipped,
            "dropped": self._mailbox.dropped,
            "published": self._published,
            "refused": self._refused,
        }

    def _skew(self, options: Options) -> str:
        skew = self._mailbox.intake.pairer.skew
        return "" if skew is None else skew_advice(skew, options)


def skew_advice(skew: int, options: Options) -> str:
    return (
        f"no images pair up: the nearest stamps are {abs(skew) / 1e6:.2f} ms apart (the right one "
        f"{'later' if skew > 0 else 'earlier'}), and sync_tolerance_ms is "
        f"{options.sync_tolerance_ms:g}: synchronise the cameras, or raise it"
    )


def _slowness(values: Dict[str, str]) -> str:
    return (
        f"frames take {float(values.get('frame_ms', 0)):.1f} ms of a budget of "
        f"{values['budget_ms']} ms, and {values['dropped']} have been dropped: lower the "
        "resolution, num_disparities or max_rate, or run `stereo-conf doctor`"
    )
