"""A frame's path, from two images to trusted depth."""

from typing import TYPE_CHECKING, Iterable, Optional

import numpy as np

from .backends import require_numba, start_engine
from .backends.engine import Engine, Program
from .backends.tables import probability_of, smoothing_weights
from .camera import Camera
from .errors import InputError
from .history import History
from .images import check_pair
from .model import load_model
from .refusal import frame_quality, refusal_reason
from .result import Result, refused, wanted_outputs
from .selection import projection_for, selection_for
from .settings import RULES, Settings, checked_settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .settings import Keywords


class Matcher:
    """Matches rectified pairs. The keywords are those of `settings.Settings`."""

    def __init__(self, **settings: "Unpack[Keywords]") -> None:
        self.settings = checked_settings(settings)
        self.engine = _engine_for(self.settings)
        self._history = History()

    def match(
        self,
        left: np.ndarray,
        right: np.ndarray,
        camera: Optional[Camera] = None,
        outputs: Optional[Iterable[str]] = None,
    ) -> Result:
        """`outputs` names the arrays to build; by default, all that the arguments allow."""
        check_pair(left, right)
        settings, engine = self.settings, self.engine
        wanted = wanted_outputs(outputs, camera, settings)
        projection = projection_for(camera, left.shape)
        selection = selection_for(settings, camera)

        with self._history.turn(), engine.frame(left.shape) as geometry:
            images = engine.load(geometry, left, right)
            matches = engine.search(images)
            grades = engine.grade(matches)
            cut = engine.select(grades, selection)
            emitted = engine.emit(cut, projection, wanted)

            # The frame is checked last, so that a GPU gets all of its work before any wait.
            quality = frame_quality(emitted.histogram)
            if quality < settings.min_quality:
                problem = refusal_reason(left, right, settings)
            else:
                problem = self._history.misalignment(left, right, quality, settings)

        trusted_share = emitted.trusted_count / left.size
        result = Result(
            True, "", quality, trusted_share, probability_of(emitted.cut), **emitted.arrays
        )
        return refused(problem, left.shape, result) if problem else result

    @property
    def backend(self) -> str:
        """The one in use: cuda or cpu."""
        return self.engine.name

    def configure(self, **changes: "Unpack[Keywords]") -> None:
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


def program_for(settings: Settings) -> Program:
    model = load_model(settings.confidence_model)
    search = settings.min_disparity, settings.num_disparities
    return Program(*search, smoothing_weights(), model.cue_pairs, model.dense_logits())


def _engine_for(settings: Settings) -> Engine:
    program = program_for(settings)
    if settings.refine == "none":
        return start_engine(settings.backend, program, settings.threads)
    require_numba()
    from .refinement import RefiningEngine  # only here, as a robot may lack Numba

    return RefiningEngine(program, settings)
