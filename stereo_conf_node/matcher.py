"""A frame's path, from two images to trusted depth."""

import functools
from typing import (
    TYPE_CHECKING,
    AbstractSet,
    Any,
    FrozenSet,
    Iterable,
    List,
    NamedTuple,
    Optional,
    Tuple,
)

import cv2
import numpy as np

from .alignment import Alignment
from .backends import require_numba, start_engine
from .backends.engine import (
    Engine,
    Grid,
    Program,
    Projection,
    Selection,
    Staged,
    Warp,
    matched,
)
from .backends.tables import smoothing_weights
from .camera import Camera
from .errors import InputError
from .geometry.lenses import Lenses
from .geometry.misalignment import Misalignment
from .geometry.row_fit import Matched
from .geometry.views import View, downscaled, possible_views, warp_for
from .images import grey_pair, on_host
from .map_grid import grid_for
from .mask import Mask
from .model import load_model
from .refusal import Ahead, blind_ahead, view_ahead
from .result import Result, refused, wanted_outputs
from .selection import NO_MASK, cut_confidence, projection_for, selection_for
from .settings import RULES, Settings, checked_settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .settings import Keywords


class _Request(NamedTuple):
    wanted: AbstractSet[str]  # of `emit`
    projection: Projection
    selection: Selection
    grid: Optional[Grid]  # None unless the map's cloud is wanted
    ahead: Ahead


class Matcher:
    """Matches stereo pairs. The keywords are those of `settings.Settings`."""

    def __init__(self, **settings: "Unpack[Keywords]") -> None:
        self.settings = checked_settings(settings)
        self._mask = Mask(self.settings.mask) if self.settings.mask else None
        self.engine = _engine_for(self.settings)
        self._alignment = Alignment()

    def match(
        self,
        left: Any,
        right: Any,
        camera: Optional[Camera] = None,
        outputs: Optional[Iterable[str]] = None,
        lenses: Optional[Lenses] = None,
        on_device: bool = False,
    ) -> Result:
        """`outputs` names the arrays to build; by default, all that the arguments allow.

        The images are NumPy, CuPy or PyTorch arrays: grey or colour, of 8 or 16 bits. With `lenses`
        they may be raw. `camera` describes the rectified pair at the size of the images. With
        `on_device`, the result's arrays are CuPy's.
        """
        settings, engine = self.settings, self.engine
        if on_device and engine.name != "cuda":
            raise InputError(
                f"on_device needs backend='cuda', and this matcher runs on {engine.description}"
            )
        left, right = grey_pair(left, right, may_stay_on_gpu=engine.name == "cuda")
        shape = settings.matched_shape(left.shape)
        camera, lenses = downscaled(camera, lenses, settings.downscale)
        request = _request(settings, camera, shape, _names(outputs), self._mask)
        views = possible_views(shape, camera, lenses, settings.rectify)

        with self._alignment.turn(), engine.frame(left.shape) as geometry:
            images = engine.load(geometry, left, right)
            run = functools.partial(self._run, images, request, on_device)
            # One run, unless it shows that the cameras do not stand as they did.
            track, view, status = self._alignment.match(
                run,
                lambda: (_for_diagnosis(left, shape), _for_diagnosis(right, shape)),
                views,
                settings,
            )

            emitted = track.attempt.matched.emitted
            result = Result(
                usable=True,
                reason="",
                quality=emitted.quality,
                trusted_share=emitted.trusted_count / (shape[0] * shape[1]),
                cut_confidence=cut_confidence(emitted.cut, settings),
                row_error=status.row_error,
                warning=status.warning,
                rectified=view.is_raw,
                blind_ahead=blind_ahead(emitted.patches, request.ahead),
                camera=camera,
                **emitted.arrays,
            )
            if not status.problem:
                return result
            place = engine.to_device if on_device else np.asarray
            return refused(status.problem, shape, result, place)

    def _run(
        self, images: Any, request: _Request, on_device: bool, warp: Optional[Warp]
    ) -> Matched:
        engine = self.engine
        loaded_warp = engine.load_warp(matched(images.geometry), warp) if warp else None
        outputs = engine.collect(engine.run(_stages, images, loaded_warp, request), on_device)
        return Matched(outputs, outputs.quality, outputs.probes)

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
        blank, camera = np.zeros((64, 64), np.uint8), Camera(1.0, 1.0, 0.0, 0.0, 1.0)
        shape = self.settings.matched_shape(blank.shape)
        request = _request(self.settings, camera, shape, None, None)
        warp = warp_for(View(shape, camera), Misalignment(offset=1.0))
        with self._alignment.turn(), self.engine.frame(blank.shape) as geometry:
            self._run(self.engine.load(geometry, blank, blank), request, False, warp)


def _stages(engine: Engine, images: Any, warp: Any, request: _Request) -> Staged:
    """The pipeline. On a GPU this is called once, and its launches are repeated for each frame."""
    for _ in range(engine.program.halvings):
        images = engine.shrink(images)
    if warp:
        images = engine.resample(images, warp)
    grades = engine.grade(search_pyramid(engine, images))
    if warp:
        grades = engine.confine(grades, warp)
    probes = engine.probe(grades)
    cut = engine.select(grades, request.selection)
    map_points = engine.thin(cut, request.grid, request.projection) if request.grid else None
    return Staged(engine.emit(cut, request.projection, request.wanted), probes, map_points)


def search_pyramid(engine: Engine, images: Any) -> List[Any]:
    """The matches at each scale, from the full size on."""
    scales = [engine.search(images)]  # the longest stage starts first, and runs beside the others
    while len(scales) < engine.program.scales:
        images = engine.shrink(images)
        scales.append(engine.search(images))
    return scales


def _for_diagnosis(image: Any, shape: Tuple[int, int]) -> np.ndarray:
    return cv2.resize(on_host(image), shape[::-1], interpolation=cv2.INTER_AREA)


def _names(outputs: Optional[Iterable[str]]) -> Optional[FrozenSet[str]]:
    if outputs is None:
        return None
    return frozenset([outputs] if isinstance(outputs, str) else outputs)


@functools.lru_cache(maxsize=16)  # a GPU knows its graph by the very object
def _request(
    settings: Settings,
    camera: Optional[Camera],
    shape: Tuple[int, int],
    outputs: Optional[FrozenSet[str]],
    mask: Optional[Mask],
) -> _Request:
    wanted = wanted_outputs(outputs, camera, settings)
    projection, grid = projection_for(camera, shape), None
    if "map_points" in wanted:
        grid = grid_for(camera, shape, settings.min_disparity, settings.voxel_size)
    selection = selection_for(settings, camera, mask.at_size(shape) if mask else NO_MASK)
    ahead = view_ahead(shape, selection.mask)
    return _Request(wanted - {"map_points"}, projection, selection, grid, ahead)


def program_for(settings: Settings) -> Program:
    return Program(
        settings.min_disparity,
        settings.num_disparities,
        settings.scales,
        smoothing_weights(),
        load_model(settings.confidence_model),
        halvings=settings.downscale.bit_length() - 1,
    )


def _engine_for(settings: Settings) -> Engine:
    program = program_for(settings)
    if settings.refine == "none":
        return start_engine(settings.backend, program, settings.threads)
    require_numba()
    from .refinement import RefiningEngine  # only here, as a robot may lack Numba

    return RefiningEngine(program, settings)
