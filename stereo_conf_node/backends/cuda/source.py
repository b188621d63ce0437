"""Joins the kernel files and the algorithm's constants into one CUDA program."""

from pathlib import Path
from typing import Dict, Iterable, Sequence

from .. import constants
from ..cues import FULL_SCALE, Cue
from ..engine import IMAGE_TYPES, Program

FILES = (
    "common.cuh",
    "describe.cu",
    "columns.cu",
    "rows.cu",
    "verify.cu",
    "neighbours.cu",
    "confidence.cu",
    "quantile.cu",
    "pixels.cu",
    "cloud.cu",
)

DESCRIBE_THREADS, DESCRIBE_SLOTS, DESCRIBE_ROWS = 128, 121, 8
COLUMN_THREADS = 128
BAND_ROWS = 60  # each band repeats six rows of its neighbours' work
WARP = TILE = ROW_THREADS = 32
MARGIN = 2 * constants.WIDE_STRIDE
TILE_ROWS = 8  # of a block with a warp for each row
TILE_THREADS = WARP * TILE_ROWS
WANT_BITS = {name: 1 << bit for bit, name in enumerate([*IMAGE_TYPES, "points"])}


def kernel_folder() -> Path:
    """Inside the package once installed; beside it in a checkout."""
    package = Path(__file__).resolve().parents[2]
    installed = package / "cuda_kernels"
    return installed if installed.is_dir() else package.parent / "cuda_kernels"


def program_source(program: Program) -> str:
    """It depends on the number of disparities and the model's layout, but not on the image size."""
    macros: Dict[str, object] = {
        name: value
        for name, value in {**vars(constants), **globals()}.items()
        if name.isupper() and isinstance(value, int)
    }
    macros.update(CANDIDATES=program.num_disparities, CUE_COUNT=len(Cue))
    macros.update({f"CUE_{cue.name}": cue.value for cue in Cue})
    macros.update({f"FULL_{cue.name}": FULL_SCALE[cue] for cue in Cue})
    macros.update({f"WANT_{name.upper()}": bit for name, bit in WANT_BITS.items()})
    macros["FOR_EACH_CENSUS_OFFSET(DO)"] = _for_each(constants.CENSUS_OFFSETS)
    macros["FOR_EACH_TABLE(DO)"] = _for_each(program.cue_pairs.tolist())

    lines = [f"#define {name} {value}" for name, value in macros.items()]
    for name in FILES:
        lines += [f'#line 1 "{name}"', (kernel_folder() / name).read_text("ascii")]
    return "\n".join(lines)


def _for_each(pairs: Iterable[Sequence[int]]) -> str:
    return " ".join(f"DO({index}, {one}, {other})" for index, (one, other) in enumerate(pairs))
