"""A frame's path, from two images to trusted depth."""

import threading
from typing import AbstractSet, Any, Iterable, NamedTuple, Optional, Tuple

import numpy as np

from .backends import constants as c
from .backends import start_engine
from .backends.engine import NO_PROJECTION, POINT, Program
from .backends.tables import LEVEL_PROBABILITIES, smoothing_weights
from .camera import Camera
from .errors import InputError
from .images import check_pair
from .model import load_model
from .refusal import frame_quality, refusal_reason
from .selection import NOTHING, projection_for, selection_for
from .settings import RULES, Settings, checked_settings, unknown_name

OUTPUTS = ("disparity", "confidence", "trusted", "points", "depth", "certified")


class Result(NamedTuple):
    """One frame's answers. An output that was not asked for is None."""

    usable: bool  # False: the frame is refused and nothing is trusted
    reason: str  # why it was refused
    quality: float  # about the share of the frame that is matched right
    trusted_share: float
    cut_confidence: float  # the probability at which `trusted` was cut
    disparity: Any = None  # float32 pixels, x_left - x_right; NaN where there is no answer
    confidence: Any = None  # uint8, 255 x P(within 1 px); 0 where there is no answer
    trusted: Any = None  # bool
    points: Any = None  # records of x, y, z and confidence, in row order
    depth: Any = None  # float32 metres; NaN where not trusted
    certified: Any = None  # bool, with `refine`: the label is optimal for the Potts model


class Matcher:
    """Matches rectified pairs. The keywords are those of `settings.Settings`."""

    def __init__(self, **settings: Any) -> None:
        self.settings = chosen = checked_settings(settings)
        backend = chosen.backend if chosen.refine == "none" else "cpu"
        self.engine = start_engine(backend, program_for(chosen), chosen.threads)
        self._one_frame_at_a_time = threading.Lock()

    def match(
        self,
        left: np.ndarray,
        right: np.ndarray,
        camera: Optional[Camera] = None,
        outputs: Optional[Iterable[str]] = None,
    ) -> Result:
        """`outputs` names the arrays to build; by default, all that the arguments allow."""
        check_pair(left, right)
        settings, engine, certified = self.settings, self.engine, None
        wanted = _wanted(outputs, camera, settings)
        projection = projection_for(camera.checked(), left.shape) if camera else NO_PROJECTION

        with self._one_frame_at_a_time:
            engine.load(left, right)
            if settings.refine == "none":
                engine.search()
                histogram = engine.grade()
            else:
                from .refinement import search_and_refine  # needs Numba, which a robot may lack

                histogram, certified = search_and_refine(engine, settings)
            quality = frame_quality(histogram)
            usable = quality >= settings.min_quality
            selection = selection_for(settings, camera) if usable else NOTHING
            arrays, cut, trusted_count = engine.emit(selection, projection, wanted - {"certified"})

        return Result(
            usable,
            "" if usable else refusal_reason(left, right, settings),
            quality,
            trusted_count / left.size,
            float(LEVEL_PROBABILITIES[min(cut // c.DITHERS, c.LEVELS - 1)]),
            certified=certified if "certified" in wanted else None,
            **arrays,
        )

    @property
    def backend(self) -> str:
        """The one in use: cuda or cpu."""
        return self.engine.name

    def configure(self, **changes: Any) -> None:
        """Change live settings from the next frame on. Nothing changes if one is invalid."""
        settings = checked_settings(changes, self.settings)
        for name in changes:
            if not RULES[name].live and getattr(settings, name) != getattr(self.settings, name):
                raise InputError(f"{name} cannot change between frames: make a new Matcher")
        self.settings = settings

    def warm_up(self) -> None:
        """Compile every kernel now, so that the first frame does not wait."""
        blank = np.zeros((64, 64), np.uint8)
        self.match(blank, blank, Camera(1.0, 1.0, 0.0, 0.0, 1.0))


def refused(
    reason: str, shape: Optional[Tuple[int, ...]], matched: Optional[Result] = None
) -> Result:
    """A result that trusts nothing. It keeps the disparity and confidence of `matched`."""
    return (matched or Result(False, "", 0.0, 0.0, 1.0))._replace(
        usable=False,
        reason=reason,
        trusted_share=0.0,
        cut_confidence=1.0,
        trusted=np.zeros(shape, bool) if shape else None,
        points=np.zeros(0, POINT),
        depth=np.full(shape, np.nan, np.float32) if shape else None,
    )


def program_for(settings: Settings) -> Program:
    model = load_model(settings.confidence_model)
    search = settings.min_disparity, settings.num_disparities
    return Program(*search, smoothing_weights(), model.cue_pairs, model.dense_logits())


def _wanted(
    outputs: Optional[Iterable[str]], camera: Optional[Camera], settings: Settings
) -> AbstractSet[str]:
    obstacles = dict.fromkeys(OUTPUTS, "")
    if not camera:
        obstacles["points"] = obstacles["depth"] = "pass the pair's Camera"
    if settings.refine == "none":
        obstacles["certified"] = "set refine"
    if outputs is None:
        return {name for name in OUTPUTS if not obstacles[name]}
    wanted = {outputs} if isinstance(outputs, str) else set(outputs)
    for name in wanted:
        if name not in OUTPUTS:
            raise InputError(unknown_name("output", name, OUTPUTS))
        if obstacles[name]:
            raise InputError(f"for the output {name!r}, {obstacles[name]}")
    return wanted
