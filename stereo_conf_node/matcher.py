"""A frame's path, from two images to trusted depth."""

import functools
from typing import TYPE_CHECKING, AbstractSet, Any, Iterable, List, NamedTuple, Optional, Tuple

import numpy as np

from .backends import require_numba, start_engine
from .backends.engine import Engine, Grid, Program, Projection, Selection, Warp
from .backends.tables import probability_of, smoothing_weights
from .camera import Camera
from .errors import InputError
from .geometry.inquiry import Inquiry, Matched
from .geometry.lenses import Lenses
from .geometry.misalignment import Misalignment
from .geometry.views import View, possible_views, warp_for
from .history import History
from .images import check_pair
from .map_grid import grid_for
from .model import Model, load_model
from .refusal import blind_ahead, frame_quality
from .result import Result, refused, wanted_outputs
from .selection import projection_for, selection_for
from .settings import RULES, Settings, checked_settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .settings import Keywords


class _Request(NamedTuple):
    wanted: AbstractSet[str]  # of `emit`
    projection: Projection
    selection: Selection
    grid: Optional[Grid]  # None unless the map's cloud is wanted


class Matcher:
    """Matches stereo pairs. The keywords are those of `settings.Settings`."""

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
        lenses: Optional[Lenses] = None,
    ) -> Result:
        """`outputs` names the arrays to build; by default, all that the arguments allow.

        With `lenses` the images may be raw. `camera` and the result describe the rectified pair.
        """
        check_pair(left, right)
        settings, engine = self.settings, self.engine
        request = _request(settings, camera, left.shape, outputs)
        views = possible_views(left.shape, camera, lenses, settings.rectify)

        with self._history.turn(), engine.frame(left.shape) as geometry:
            run = functools.partial(self._run, engine.load(geometry, left, right), request)
            # One run, unless it shows that the cameras do not stand as they did.
            trial, verdict = self._history.check(Inquiry(run, left, right, settings), views)

        emitted = trial.matched.emitted
        result = Result(
            usable=True,
            reason="",
            quality=trial.matched.quality,
            trusted_share=emitted.trusted_count / left.size,
            cut_confidence=probability_of(emitted.cut),
            row_error=verdict.row_error,
            warning=verdict.warning,
            rectified=trial.view.is_raw,
            blind_ahead=blind_ahead(emitted.patches),
            **emitted.arrays,
        )
        return refused(verdict.problem, left.shape, result) if verdict.problem else result

    def _run(self, loaded: Any, request: _Request, warp: Optional[Warp]) -> Matched:
        """The stages. What checks the frame is read last, so a GPU gets all work before a wait."""
        engine = self.engine
        images = engine.resample(loaded, warp) if warp else loaded
        grades, *_ = grade_scales(engine, images)
        if warp:
            grades = engine.confine(grades, warp)
        probes = engine.probe(grades)
        cut = engine.select(grades, request.selection)
        thinned = engine.thin(cut, request.grid, request.projection) if request.grid else None
        emitted = engine.emit(cut, request.projection, request.wanted)
        if thinned:
            emitted.arrays["map_points"] = thinned.points
        return Matched(emitted, frame_quality(emitted.histogram), probes)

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
        camera = Camera(1.0, 1.0, 0.0, 0.0, 1.0)
        request = _request(self.settings, camera, blank.shape, None)
        warp = warp_for(View(blank.shape, camera), Misalignment(offset=1.0))
        with self._history.turn(), self.engine.frame(blank.shape) as geometry:
            self._run(self.engine.load(geometry, blank, blank), request, warp)


def grade_scales(engine: Engine, images: Any) -> List[Any]:
    """Match at each scale, and fuse each into the next finer one. The full size comes first."""
    scales = [engine.search(images)]  # the longest stage starts first, and runs beside the others
    while len(scales) < engine.program.scales:
        images = engine.shrink(images)
        scales.append(engine.search(images))
    grades, coarser = [], None
    for matches in reversed(scales):
        coarser = engine.grade(matches, coarser)
        grades.append(coarser)
    return grades[::-1]


def _request(
    settings: Settings,
    camera: Optional[Camera],
    shape: Tuple[int, ...],
    outputs: Optional[Iterable[str]],
) -> _Request:
    wanted = wanted_outputs(outputs, camera, settings)
    projection, grid = projection_for(camera, shape), None
    if "map_points" in wanted:
        grid = grid_for(camera, shape, settings.min_disparity, settings.voxel_size)
    return _Request(wanted - {"map_points"}, projection, selection_for(settings, camera), grid)


def program_for(settings: Settings, model: Optional[Model] = None) -> Program:
    model = model or load_model(settings.confidence_model)
    return Program(
        settings.min_disparity,
        settings.num_disparities,
        smoothing_weights(),
        model.cue_pairs,
        model.dense_logits(settings.scales),
        model.fusion_pairs,
        model.dense_heads(settings.scales),
    )


def _engine_for(settings: Settings) -> Engine:
    program = program_for(settings)
    if settings.refine == "none":
        return start_engine(settings.backend, program, settings.threads)
    require_numba()
    from .refinement import RefiningEngine  # only here, as a robot may lack Numba

    return RefiningEngine(program, settings)
