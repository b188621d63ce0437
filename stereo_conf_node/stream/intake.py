"""Takes in images and calibrations as they arrive, and gives out the pairs to match."""

from collections import deque
from typing import Any, Deque, List, Optional, Sequence, Tuple

from ..formats.calibration_files import read_calibrations
from ..geometry.calibration import Calibration, from_message
from .decoding import decode
from .pairing import QUEUE_LENGTH, SIDES, Pair, Pairer, stamp_of
from .parameters import Options
from .thinning import LitFrames, RateLimit


class Intake:
    def __init__(self, options: Options) -> None:
        self.pairer = Pairer()
        self.skipped = 0
        self._lit, self._rate = LitFrames(), RateLimit()
        self._dark: Optional[Pair] = None
        self._infos: List[Deque[Tuple[int, Calibration]]] = [
            deque(maxlen=2 * QUEUE_LENGTH) for _ in SIDES
        ]
        # Whether a side sends a calibration with each image, and so may change it with any.
        self._streaming = [False, False]
        self._files = options.left_calibration, options.right_calibration

    def read_files(self, image_topics: Sequence[str]) -> None:
        """Takes the calibrations from the options' files, which may hold other cameras' too."""
        for side, calibration in enumerate(read_calibrations(*self._files, image_topics)):
            self.add_calibration(side, -1, calibration)

    def add_image(self, side: int, message: Any, options: Options) -> Optional[Pair]:
        pair = self.pairer.add(side, message, round(options.sync_tolerance_ms * 1e6))
        if pair and not self._admits(pair, options):
            self.skipped += 1
            return None
        return pair

    def take_dark(self) -> Optional[Pair]:
        """The pair that has just been skipped because its projector was off, if there is one."""
        pair, self._dark = self._dark, None
        return pair

    def add_info(self, side: int, message: Any) -> None:
        self.add_calibration(side, stamp_of(message), from_message(message))

    def add_calibration(self, side: int, stamp: int, calibration: Calibration) -> None:
        self._infos[side].append((stamp, calibration))

    @property
    def calibrated(self) -> bool:
        return all(self._infos)

    def expects_calibration(self, pair: Pair) -> bool:
        """Whether a calibration that belongs to this pair is probably still on its way."""
        return any(
            not self._infos[side] or (self._streaming[side] and not self._own(side, image))
            for side, image in enumerate(pair)
        )

    def calibrations(self, pair: Pair) -> List[Optional[Calibration]]:
        """For a pair that is about to be matched."""
        self._streaming = [self._own(side, image) is not None for side, image in enumerate(pair)]
        return self.known_calibrations(pair)

    def known_calibrations(self, pair: Pair) -> List[Optional[Calibration]]:
        """For each side, the one with the image's stamp, or else the latest."""
        return [self._own(side, image) or self._latest(side) for side, image in enumerate(pair)]

    def _latest(self, side: int) -> Optional[Calibration]:
        return next((calibration for _, calibration in reversed(self._infos[side])), None)

    def _own(self, side: int, image: Any) -> Optional[Calibration]:
        stamp = stamp_of(image)
        return next((one for at, one in reversed(self._infos[side]) if at == stamp), None)

    def _admits(self, pair: Pair, options: Options) -> bool:
        if options.projector_frames == "lit":
            is_lit = self._lit.is_lit(decode(pair.left, "the left image"))
            if not is_lit:
                self._dark = None if is_lit is None else pair
                return False
        return not options.max_rate or self._rate.admits(stamp_of(pair.left), options.max_rate)
