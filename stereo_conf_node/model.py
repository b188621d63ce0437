"""The grader's weights as a file: JSON with a table of whole numbers for each layer."""

import contextlib
import functools
import json
import shlex
from pathlib import Path
from typing import Any, Iterator, Tuple

import numpy as np

from .backends import constants as c
from .backends.engine import Matrix, Model
from .backends.network import matrix_shapes
from .errors import InputError
from .formats.small_files import MEGABYTE, read_small, user_path

FORMAT, OLD_FORMATS = 3, (1, 2)
BUILT_IN = Path(__file__).with_name("confidence_model.json")
MAX_FILE_BYTES = 8 * MEGABYTE
_BAD_CONTENT = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


class _OldFormatError(Exception):
    pass


def load_model(path: str = "") -> Model:
    file = user_path(path) if path else BUILT_IN
    fix = "give a file that `stereo-conf fit` wrote"
    try:
        with explaining_bad_content(f"cannot use the confidence model {file}", fix):
            return _parse(read_small(file, MAX_FILE_BYTES))
    except _OldFormatError as error:
        old, new = (shlex.quote(str(one)) for one in (file, f"{file.stem}_format_{FORMAT}.json"))
        raise InputError(
            f"the confidence model {file} has the old format {error}: migrate it with "
            f"`stereo-conf fit --from {old} -o {new}`, and use that file"
        ) from None


@contextlib.contextmanager
def explaining_bad_content(problem: str, fix: str) -> Iterator[None]:
    """Turns whatever a malformed model's JSON raises into an InputError."""
    try:
        yield
    except _BAD_CONTENT as error:
        detail = f"unknown or missing name {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{problem} ({detail}): {fix}") from error


def to_json(model: Model) -> str:
    layers = ",\n".join(
        f'"{name}": '
        + json.dumps({k: v.tolist() for k, v in matrix._asdict().items()}, separators=(",", ":"))
        for name, matrix in model.items()
    )
    return f'{{"format": {FORMAT}, "layers": {{\n{layers}\n}}}}\n'


@functools.lru_cache(maxsize=4)
def _parse(content: bytes) -> Model:
    document = json.loads(content)
    if document["format"] in OLD_FORMATS:
        raise _OldFormatError(document["format"])
    if document["format"] != FORMAT:
        raise ValueError(f"its format is {document['format']!r}, and this version reads {FORMAT}")
    return {
        name: Matrix(
            _whole_numbers(document["layers"][name]["weights"], shape, c.MAX_WEIGHT).astype(
                np.int8
            ),
            _whole_numbers(document["layers"][name]["biases"], shape[:1], c.MAX_BIAS).astype(
                np.int32
            ),
        )
        for name, shape in matrix_shapes().items()
    }


def _whole_numbers(values: Any, shape: Tuple[int, ...], limit: int) -> np.ndarray:
    table = np.array(values)
    if (
        table.shape != shape
        or table.dtype.kind != "i"
        or table.max() > limit
        or table.min() < -limit
    ):
        raise ValueError(f"it needs a table of the shape {shape}, of whole numbers within {limit}")
    return table
