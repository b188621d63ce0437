"""What a back end does for the matcher."""

import abc
import contextlib
import functools
from typing import (
    AbstractSet,
    Any,
    Callable,
    Dict,
    Generic,
    Iterator,
    List,
    NamedTuple,
    Optional,
    Sequence,
    Tuple,
    TypeVar,
)

import numpy as np

from .constants import MAX_SCALES, MESH_STEP, PATCH_HEIGHT, PATCH_WIDTH, PROBE_SIDE

# What the stages hand to each other. Each back end has its own types, in its own memory.
Images = TypeVar("Images")
Matches = TypeVar("Matches")
Grades = TypeVar("Grades")
Cut = TypeVar("Cut")
Workspace = TypeVar("Workspace")

_MOST_ZONES = (10, 16)

POINT = np.dtype(
    {
        "names": ["x", "y", "z", "confidence", "intensity"],
        "formats": ["<f4", "<f4", "<f4", "u1", "u1"],
        "offsets": [0, 4, 8, 12, 13],
        "itemsize": 16,
    }
)
IMAGE_TYPES: Dict[str, np.dtype] = {
    "disparity": np.dtype(np.float32),
    "confidence": np.dtype(np.uint8),
    "trusted": np.dtype(np.bool_),
    "depth": np.dtype(np.float32),
    "parallax": np.dtype(np.float32),
    "left_image": np.dtype(np.uint8),
}


class Matrix(NamedTuple):
    weights: np.ndarray  # int8 (outputs, inputs)
    biases: np.ndarray  # int32


Model = Dict[str, Matrix]  # by the names in network.matrix_shapes


class Program(NamedTuple):
    """What stays the same for all of an engine's frames."""

    min_disparity: int
    num_disparities: int
    scales: int
    weights: np.ndarray  # see tables.smoothing_weights
    model: Model
    halvings: int = 0  # of the pair, before it is matched


class Geometry(NamedTuple):
    """The size of a pair, and its search."""

    height: int
    width: int
    rows: int  # of cells
    columns: int
    candidates: int
    min_disparity: int
    max_disparity: int
    scale: int  # how often the matched size has been halved; below 0 for a larger one


@functools.lru_cache(maxsize=8)
def geometry_of(
    shape: Tuple[int, ...], min_disparity: int, candidates: int, scale: int = 0
) -> Geometry:
    height, width = shape
    rows, columns = blocks(height, 2), blocks(width, 2)
    max_disparity = min_disparity + candidates - 1
    return Geometry(height, width, rows, columns, candidates, min_disparity, max_disparity, scale)


def halved(geometry: Geometry) -> Geometry:
    """The next coarser scale. Its pixels are this one's cells, and its search starts no further."""
    shape, min_disparity = (geometry.rows, geometry.columns), blocks(geometry.min_disparity, 2)
    return geometry_of(shape, min_disparity, geometry.candidates, geometry.scale + 1)


def matched(geometry: Geometry) -> Geometry:
    """Scale 0 of a pair that may be larger."""
    return matched(halved(geometry)) if geometry.scale < 0 else geometry


def pyramid(geometry: Geometry) -> List[Geometry]:
    """Every scale of the network, which has one more than can be searched."""
    geometries = [geometry]
    for _ in range(MAX_SCALES):
        geometries.append(halved(geometries[-1]))
    return geometries


class Warp(NamedTuple):
    """Where the pixels of a resampled pair come from. Treat its arrays as constants."""

    first_side: int  # 1 where the left image stays in place, otherwise 0
    mesh: np.ndarray  # int32 (side, x or y, *mesh_shape); see constants.MESH_STEP
    spans: np.ndarray  # int32 (row of cells, side, 2): where the cells in view start and stop


def mesh_shape(height: int, width: int) -> Tuple[int, int]:
    return blocks(height, MESH_STEP) + 1, blocks(width, MESH_STEP) + 1


class Probe(NamedTuple):
    """The columns of the int32 table of probes."""

    locked: int  # 1 where both patches show the same thing; otherwise the weight is 0
    x: int  # of the match, in pixels from the image's middle
    y: int
    disparity: int  # in whole pixels above min_disparity
    shift: int  # y_right - y_left, in 1/SHIFT_STEPS px
    weight: int  # up to PROBE_WEIGHT
    telling: int  # 1 if it is locked, or has the texture that should have locked it


def probe_zones(geometry: Geometry) -> Tuple[int, int]:
    """How many there are, down and across. A frame too small for a patch has none."""
    down, across = (
        max(blocks(cells - PROBE_SIDE - 1, PROBE_SIDE), 0)
        for cells in (geometry.rows, geometry.columns)
    )
    return min(down, _MOST_ZONES[0]), min(across, _MOST_ZONES[1])


class Selection(NamedTuple):
    """Which points to trust, in the kernels' units."""

    floor: int  # answers below this level are never trusted
    sure: int  # and those from this level on, wherever the quantile's cut lies
    keep: int  # the share to keep of the answers from `floor` up, in 1/65536
    horizon: int  # the lowest sure disparity, in pixel steps above min_disparity
    farthest: int  # the limits of the trusted ones, likewise
    nearest: int
    cloud_step: int
    mask: np.ndarray  # uint8, constant, in whole patches; see OPEN_PIXEL. Empty if there is none


class Projection(NamedTuple):
    """depth = focal_baseline / (disparity - cx_offset); x and y are depth times a ray."""

    focal_baseline: np.float32
    cx_offset: np.float32
    rays: np.ndarray  # float32, constant: x/z for each column, then y/z for each row


NO_PROJECTION = Projection(np.float32(0), np.float32(0), np.zeros(0, np.float32))


class DepthSlice(NamedTuple):
    """The columns of a grid's table of slices. Each slice is a range of depth, cut into tiles."""

    first_bin: int
    tiles_across: int
    column_scale: int  # tiles to a cell; see constants.TILE_SCALE_BITS
    row_scale: int


class Grid(NamedTuple):
    """Bins that fill the view, numbered from the nearest. Treat its arrays as constants."""

    slice_of: np.ndarray  # uint8, by a cell's disparity >> SLICE_SHIFT
    slices: np.ndarray  # uint32 (slice, DepthSlice)
    bin_count: int
    rays: np.ndarray  # float32 (x/z or y/z, 2): at the first cell's centre, and the step a cell


def patch_grid(geometry: Geometry) -> Tuple[int, int]:
    return blocks(geometry.height, PATCH_HEIGHT), blocks(geometry.width, PATCH_WIDTH)


class Staged(NamedTuple):
    """What the last stages leave, in the back end's own memory."""

    emitted: Any
    probes: Any
    map_points: Any = None


class Outputs(NamedTuple):
    """A frame's results, in new arrays."""

    arrays: Dict[str, Any]
    quality: float  # the mean confidence, with answers that are more likely wrong counted as 0
    cut: int  # the lowest trusted rank
    trusted_count: int
    patches: np.ndarray  # how many pixels are sure in each; see `patch_grid`
    probes: Any = None  # a table of `Probe`s


class Engine(abc.ABC, Generic[Images, Matches, Grades, Cut]):
    """The per-pixel stages. Call them inside `frame`; their values last until the next frame.

    A stage may only queue its work: nothing need have happened before `collect` or `wait`.
    """

    name: str
    description: str
    threads = 0  # of the CPU

    def __init__(self, program: Program, resources: Any) -> None:
        self.program, self._resources = program, resources
        self._geometry: Optional[Geometry] = None
        self._workspaces: Dict[Tuple[Any, Geometry], Any] = {}

    @contextlib.contextmanager
    def frame(self, shape: Tuple[int, ...]) -> Iterator[Geometry]:
        """Gives the geometry of the pair as it comes, which `halvings` turn into scale 0."""
        program = self.program
        lowest = program.min_disparity * 2**program.halvings
        geometry = geometry_of(shape, lowest, program.num_disparities, -program.halvings)
        if geometry != self._geometry:
            self.release()
        # A frame that fails may leave any buffer half written, so the next one starts afresh.
        self._geometry = None
        yield geometry
        self._geometry = geometry

    def release(self) -> None:
        """Free the working memory."""
        self._workspaces.clear()

    def run(self, stages: Callable[..., Staged], *arguments: Any) -> Staged:
        """`stages(engine, *arguments)`. Given the very same objects, a GPU repeats its launches."""
        return stages(self, *arguments)

    def workspace(
        self, kind: Callable[[Any, Geometry], Workspace], geometry: Geometry
    ) -> Workspace:
        """A stage's buffers: `kind(resources, geometry)`, made once for each size of frame."""
        workspace = self._workspaces.get((kind, geometry))
        if workspace is None:
            workspace = self._workspaces[kind, geometry] = kind(self._resources, geometry)
        return workspace

    @abc.abstractmethod
    def load(self, geometry: Geometry, left: Any, right: Any) -> Images:
        """Copy the pair to where the kernels read it."""

    def load_warp(self, geometry: Geometry, warp: Warp) -> Any:
        """Likewise. What it returns is for `resample` and `confine`."""
        return warp

    @abc.abstractmethod
    def resample(self, images: Images, warp: Any) -> Images:
        """Rectify and correct the pair. `images` stays as it is, for another try."""

    @abc.abstractmethod
    def shrink(self, images: Images) -> Images:
        """The pair at half its size."""

    @abc.abstractmethod
    def search(self, images: Images) -> Matches:
        """Describe, aggregate, take the top two, and check them by the reverse match."""

    @abc.abstractmethod
    def grade(self, scales: Sequence[Matches]) -> Grades:
        """Run the network: each full-size cell gets an answer, a confidence and a keep score."""

    @abc.abstractmethod
    def confine(self, grades: Grades, warp: Any) -> Grades:
        """Take the answer from each cell that lies, or whose match lies, outside the view."""

    @abc.abstractmethod
    def probe(self, grades: Grades) -> Any:
        """Measure the row error here and there."""

    @abc.abstractmethod
    def select(self, grades: Grades, selection: Selection) -> Cut:
        """Rank the cells, and find the lowest rank to trust."""

    @abc.abstractmethod
    def thin(self, cut: Cut, grid: Grid, projection: Projection) -> Any:
        """Reduce the trusted cells to a point for each bin."""

    @abc.abstractmethod
    def emit(self, cut: Cut, projection: Projection, wanted: AbstractSet[str]) -> Any:
        """Go back to pixels, and build the wanted outputs."""

    @abc.abstractmethod
    def collect(self, staged: Staged, on_device: bool = False) -> Outputs:
        """Wait for the stages, and hand over what they made."""

    def to_device(self, array: np.ndarray) -> Any:
        """A copy of the kind that `collect` makes `on_device`."""
        return array

    def wait(self) -> None:
        """Block until the stages called so far have finished."""

    @property
    def buffer_bytes(self) -> int:
        """The working memory held for the current size of frame."""
        held = [vars(workspace) for workspace in self._workspaces.values()]
        return _bytes_in(tuple(held))


def blocks(count: int, size: int) -> int:
    """How many blocks of `size` cover `count` items."""
    return -(-count // size)


def _bytes_in(item: Any) -> int:
    if isinstance(item, dict):
        return _bytes_in(list(item.values()))
    if isinstance(item, (tuple, list)):
        return sum(map(_bytes_in, item))
    return getattr(item, "nbytes", 0)
