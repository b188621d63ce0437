"""Joins the kernel files and the algorithm's constants into CUDA programs."""

from pathlib import Path
from typing import Dict, NamedTuple, Sequence

from .. import constants
from ..engine import IMAGE_TYPES, Model, blocks
from ..network import REACH
from .layer_source import layer_kernels

_SHARED_FILES = ("common.cuh", "records.cuh")
_NETWORK_FILES = ("layers.cuh", "evidence.cuh", "candidates.cuh")
FILES = (
    "frame.cuh",
    "gather.cu",
    "resample.cu",
    "shrink.cu",
    "describe.cu",
    "columns.cu",
    "peaks.cuh",
    "rows.cu",
    "verify.cu",
    "twins.cu",
    "probe.cu",
    "quantile.cu",
    "pixels.cu",
    "cloud.cu",
    "thin.cu",
)

WARP = 32
RESAMPLE_THREADS = 96
DESCRIBE_THREADS, DESCRIBE_ROWS = 128, 8
DESCRIBE_HALO = constants.CENSUS_REACH + 1  # pixels that the census and the blur reach together
DESCRIBE_SLOTS = DESCRIBE_THREADS - 2 * DESCRIBE_HALO - 1  # a cell has a second column
TILE = WARP  # cells of a row that the search takes together
RUN = 8  # candidates that a thread of filter_columns takes: one 16-byte store
# filter_columns cuts the rows into bands, each of which repeats six rows of its neighbours' work.
MIN_BAND_ROWS, MAX_BAND_ROWS = 12, 60
BLOCKS_PER_MULTIPROCESSOR = 3  # of filter_columns: enough to hide each other's waits
TILE_ROWS = 8  # of a block with a warp for each row
TILE_THREADS = WARP * TILE_ROWS
SHRINK_ROWS = 4  # that one thread makes
LAYER_COLUMNS, LAYER_ROWS = 8, 16  # of a block: narrow, so that small scales waste few threads
LAYER_THREADS = LAYER_COLUMNS * LAYER_ROWS
PLANE_MARGIN = blocks(REACH, LAYER_COLUMNS) * LAYER_COLUMNS
CUT_THREADS = constants.RANKS // constants.DITHERS
FILL_ROWS = 4  # cells that one thread of fill_bins takes
LIST_WARPS = WARP
DRAIN_BLOCKS = blocks(constants.MAP_POINTS, TILE_THREADS)
# All that the host reads of a frame, but for its probes and outputs; see quantile.cu and pixels.cu.
SUMMARY_CUT, SUMMARY_CONFIDENCE, SUMMARY_MAP_POINTS, SUMMARY_ROWS = range(4)
WANT_BITS = {name: 1 << bit for bit, name in enumerate([*IMAGE_TYPES, "points"])}


class Slicing(NamedTuple):
    """The search splits a cell's candidates into slices, of at most a pair for each lane."""

    slices: int
    candidates: int  # in each; the last is padded

    @property
    def column_threads(self) -> int:
        return self.candidates // RUN * TILE

    @property
    def row_threads(self) -> int:
        return max(self.slices, 2) * WARP  # see LAG in rows.cu


def slicing_of(candidates: int) -> Slicing:
    slices, grain = blocks(candidates, 2 * WARP), 2 * RUN
    return Slicing(slices, blocks(candidates, slices * grain) * grain)


def kernel_folder() -> Path:
    """Inside the package once installed; beside it in a checkout."""
    package = Path(__file__).resolve().parents[2]
    installed = package / "cuda_kernels"
    return installed if installed.is_dir() else package.parent / "cuda_kernels"


def stages_source(candidates: int) -> str:
    """All but the network. It does not depend on the image size."""
    slicing = slicing_of(candidates)
    macros: Dict[str, object] = dict(CANDIDATES=candidates)
    macros.update(SLICES=slicing.slices, SLICE=slicing.candidates)
    macros.update(COLUMN_THREADS=slicing.column_threads, ROW_THREADS=slicing.row_threads)
    macros.update({f"WANT_{name.upper()}": bit for name, bit in WANT_BITS.items()})
    macros["FOR_EACH_CENSUS_OFFSET(DO)"] = " ".join(
        f"DO({bit}, {dy}, {dx})" for bit, (dy, dx) in enumerate(constants.CENSUS_OFFSETS)
    )
    return _joined(macros, FILES)


def network_source(model: Model) -> str:
    """It serves every number of disparities."""
    return _joined({}, _NETWORK_FILES) + '\n#line 1 "layers"\n' + layer_kernels(model)


def _joined(macros: Dict[str, object], files: Sequence[str]) -> str:
    numbers = {
        name: value
        for name, value in {**vars(constants), **globals()}.items()
        if name.isupper() and type(value) is int
    }
    lines = [f"#define {name} {value}" for name, value in {**numbers, **macros}.items()]
    for name in (*_SHARED_FILES, *files):
        lines += [f'#line 1 "{name}"', (kernel_folder() / name).read_text("ascii")]
    return "\n".join(lines)
