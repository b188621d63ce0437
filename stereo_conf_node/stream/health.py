"""What the node tells about itself, once a second."""

import math
import statistics
import threading
import time
from typing import Dict, List, NamedTuple, Optional, Sequence

from .mailbox import KEEPING_UP, Mailbox
from .parameters import Options
from .processor import Frame

OK, WARN, ERROR = range(3)
_FIRST_FRAMES = 2  # these also allocate their buffers, while other pairs pile up
# A few images are always on their way to a partner.
_MANY_UNPAIRED, _MANY_UNPAIRED_SHARE = 4, 0.1
_LARGE_BLIND_SHARE = 0.3
_LOWER_THE_LOAD = "lower the resolution, num_disparities or max_rate, or run `stereo-conf doctor`"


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
    blind_ahead: float


class _Counts(NamedTuple):
    pairs: int
    unpaired: int
    skipped: int
    dropped: int
    published: int
    refused: int


class _Period:
    """What has happened since the last report."""

    def __init__(self, before: _Counts) -> None:
        self.started, self.before = time.monotonic(), before
        self.samples: List[_Sample] = []
        self.refusal = self.bad_input = self.lens_warning = self.drift = self.images = ""
        self.row_errors: List[float] = []


class Health:
    def __init__(self, mailbox: Mailbox) -> None:
        self.backend = ""
        self._mailbox, self._lock = mailbox, threading.Lock()
        self._published = self._refused = 0
        self._period = _Period(self._totals())

    def note_frame(self, frame: Frame, frame_time: float, latency: float) -> None:
        result = frame.result
        sample = _Sample(
            frame_ms=1000 * frame_time,
            latency_ms=1000 * latency,
            frame_quality=result.quality,
            trusted_share=result.trusted_share,
            cut_confidence=result.cut_confidence,
            blind_ahead=result.blind_ahead,
        )
        with self._lock:
            period = self._period
            period.samples.append(sample)
            period.lens_warning = frame.lens_warning
            period.drift = result.warning or period.drift
            if frame.camera:
                period.images = "raw" if result.rectified else "rectified"
            if not math.isnan(result.row_error):
                period.row_errors.append(result.row_error)
            self._published += 1
            if not result.usable:
                self._refused += 1
                period.refusal = result.reason
                if not frame.camera:
                    period.bad_input = result.reason

    def note_bad_input(self, reason: str) -> None:
        with self._lock:
            self._period.bad_input = reason

    def report(
        self,
        options: Options,
        silences: Sequence[str] = (),
        transport: Sequence[str] = (),
        misspelt: Sequence[str] = (),
    ) -> Report:
        """Covers the time since the last report. The sequences hold problems found elsewhere."""
        with self._lock:
            totals = self._totals()
            period, self._period = self._period, _Period(totals)
        seconds = time.monotonic() - period.started
        new = _Counts(*(now - before for now, before in zip(totals, period.before)))
        usual = _Sample(*map(statistics.median, zip(*period.samples))) if period.samples else None
        values = {
            "backend": self.backend,
            "input_rate_hz": f"{new.pairs / seconds:.1f}",
            "output_rate_hz": f"{new.published / seconds:.1f}",
            **{name: str(count) for name, count in totals._asdict().items()},
            "budget_ms": f"{options.budget_ms:g}",
            **{name: f"{value:.3f}" for name, value in zip(_Sample._fields, usual or ())},
            "row_error_px": f"{statistics.median(period.row_errors or [math.nan]):.3f}",
            "input_images": period.images,
            "refusal": period.refusal,
        }

        settled = period.before.published >= _FIRST_FRAMES
        frame_ms = usual.frame_ms if usual and settled else None
        reasons = period.lens_warning, period.refusal
        # A cause comes before its effects: a stalled subscriber also makes frames slow.
        for level, state, message in (
            (OK, "paused", "" if options.enabled else "set enabled to true to go on"),
            (OK, "starting", self._start_up()),
            (ERROR, "bad input", period.bad_input),
            (ERROR, "starved", "; ".join(silences)),
            (ERROR, "unpaired", self._skew(options) if new.unpaired and not new.pairs else ""),
            (WARN, "refusing", period.refusal and "; ".join(filter(None, reasons))),
            (WARN, "dirty lens", period.lens_warning),
            (WARN, "blind ahead", _blindness(usual)),
            (WARN, "drifting", period.drift),
            (WARN, "losing images", _lost_images(new)),
            (WARN, "transport", "; ".join(transport)),
            (WARN, "over budget", _slowness(frame_ms, options.budget_ms)),
            (WARN, "dropping", _drops(frame_ms, new, seconds)),
            (WARN, "misconfigured", "; ".join(misspelt)),
        ):
            if message:
                return Report(level, state, message, values)
        return Report(OK, "running", "matching" if usual else "waiting for images", values)

    def _totals(self) -> _Counts:
        intake = self._mailbox.intake
        return _Counts(
            pairs=intake.pairer.paired,
            unpaired=intake.pairer.unpaired,
            skipped=intake.skipped,
            dropped=self._mailbox.dropped,
            published=self._published,
            refused=self._refused,
        )

    def _start_up(self) -> str:
        if not self.backend:
            return "compiling the kernels"
        return "waiting for the first calibration" if self._mailbox.awaits_calibration() else ""

    def _skew(self, options: Options) -> str:
        skew = self._mailbox.intake.pairer.skew
        return "" if skew is None else skew_advice(skew, options)


def skew_advice(skew: int, options: Options) -> str:
    return (
        f"no images pair up: the nearest stamps are {abs(skew) / 1e6:.2f} ms apart (the right one "
        f"{'later' if skew > 0 else 'earlier'}), and sync_tolerance_ms is "
        f"{options.sync_tolerance_ms:g}: synchronise the cameras, or raise it"
    )


def _blindness(usual: Optional[_Sample]) -> str:
    if not usual or usual.blind_ahead < _LARGE_BLIND_SHARE:
        return ""
    return (
        f"nothing is trusted in {usual.blind_ahead:.0%} of the view straight ahead: something may "
        "be nearer than the search, or without texture; do not take it as free space"
    )


def _lost_images(new: _Counts) -> str:
    images = new.unpaired + 2 * new.pairs
    if not new.pairs or new.unpaired < max(_MANY_UNPAIRED, _MANY_UNPAIRED_SHARE * images):
        return ""
    return (
        f"{new.unpaired} of {images} images came without a partner: start the camera's driver with "
        "the large-message profile, and check that both sides have one rate and one clock"
    )


def _slowness(frame_ms: Optional[float], budget_ms: float) -> str:
    if frame_ms is None or round(frame_ms, 1) <= budget_ms:
        return ""
    return f"frames take {frame_ms:.1f} ms, and the budget is {budget_ms:g} ms: {_LOWER_THE_LOAD}"


def _drops(frame_ms: Optional[float], new: _Counts, seconds: float) -> str:
    if frame_ms is None or not new.dropped:
        return ""
    interval_ms = 1000 * seconds / (new.published + new.dropped)
    lost = f"{new.dropped} of {new.published + new.dropped} pairs were dropped"
    if frame_ms > KEEPING_UP * interval_ms:
        return (
            f"{lost}: they come every {interval_ms:.1f} ms, and a frame takes {frame_ms:.1f} ms: "
            f"{_LOWER_THE_LOAD}"
        )
    return (
        f"{lost}, though most frames take only {frame_ms:.1f} ms: the images came in a burst, or "
        "another program held the processor"
    )
