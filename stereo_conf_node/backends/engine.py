"""What a back end does for the matcher."""

import abc
from typing import AbstractSet, Dict, NamedTuple, Optional, Tuple

import numpy as np

POINT = np.dtype(
    {
        "names": ["x", "y", "z", "confidence"],
        "formats": ["<f4", "<f4", "<f4", "u1"],
        "offsets": [0, 4, 8, 12],
        "itemsize": 16,
    }
)
IMAGE_TYPES: Dict[str, np.dtype] = {
    "disparity": np.dtype(np.float32),
    "confidence": np.dtype(np.uint8),
    "trusted": np.dtype(np.bool_),
    "depth": np.dtype(np.float32),
}


class Program(NamedTuple):
    """What stays the same for all of an engine's frames."""

    min_disparity: int
    num_disparities: int
    weights: np.ndarray  # see tables.smoothing_weights
    cue_pairs: np.ndarray  # int32 (tables, 2): the cues that index each table
    logits: np.ndarray  # int16 (tables, CUE_LEVELS * CUE_LEVELS)

    @property
    def max_disparity(self) -> int:
        return self.min_disparity + self.num_disparities - 1


class Selection(NamedTuple):
    """Which points to trust, in the kernels' units."""

    floor: int  # ranks below this are never trusted
    ceiling: int  # the quantile's cut never rises above this rank
    keep: int  # the share to keep of the cells from `floor` up, in 1/65536
    farthest: int  # the limits of the trusted disparities, in pixel steps above min_disparity
    nearest: int
    cloud_step: int


class Projection(NamedTuple):
    """depth = focal_baseline / (disparity - cx_offset); x and y are depth times a ray."""

    focal_baseline: np.float32
    cx_offset: np.float32
    rays: np.ndarray  # float32: x/z for each column, then y/z for each row


NO_PROJECTION = Projection(np.float32(0), np.float32(0), np.zeros(0, np.float32))


class Outputs(NamedTuple):
    arrays: Dict[str, np.ndarray]
    cut: int  # the lowest trusted rank
    trusted_count: int


class Engine(abc.ABC):
    """The stages of a frame, in order. They hand their results on through the engine's buffers."""

    name: str
    description: str

    def __init__(self, program: Program) -> None:
        self.program = program
        self.shape: Optional[Tuple[int, int]] = None

    def load(self, left: np.ndarray, right: np.ndarray) -> None:
        if left.shape != self.shape:
            self.shape = None  # until the allocation has succeeded
            self._allocate(*left.shape)
            self.shape = left.shape
        self._upload(left, right)

    @abc.abstractmethod
    def search(self) -> None:
        """Describe, aggregate, take the top two, and check them by the reverse match."""

    @abc.abstractmethod
    def grade(self) -> np.ndarray:
        """Give each cell a rank, and return the histogram of ranks."""

    @abc.abstractmethod
    def emit(
        self, selection: Selection, projection: Projection, wanted: AbstractSet[str]
    ) -> Outputs:
        """Take the quantile, go back to pixels, and return the wanted outputs in new arrays."""

    def wait(self) -> None:  # noqa: B027
        """Block until the stages called so far have finished."""

    @property
    @abc.abstractmethod
    def buffer_bytes(self) -> int:
        """The working memory held for the current frame size."""

    @abc.abstractmethod
    def _allocate(self, height: int, width: int) -> None: ...

    @abc.abstractmethod
    def _upload(self, left: np.ndarray, right: np.ndarray) -> None: ...


def blocks(count: int, size: int) -> int:
    """How many blocks of `size` cover `count` items."""
    return -(-count // size)
