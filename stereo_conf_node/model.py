"""The confidence model: a logit that is the sum of small tables, each over two cues."""

import functools
import json
from pathlib import Path
from typing import NamedTuple, Sequence

import numpy as np

from .backends import constants as c
from .backends.cues import Cue
from .errors import InputError

FORMAT = 1
BUILT_IN = Path(__file__).with_name("confidence_model.json")


class Model(NamedTuple):
    knots: Sequence[int]  # the cue levels at which a table has values; it is bilinear between
    cue_pairs: np.ndarray  # int32 (tables, 2)
    logits: np.ndarray  # (tables, knots, knots), in whole 1/LOGIT_STEPS

    def dense_logits(self) -> np.ndarray:
        """The tables at every level, as the kernels read them."""
        # Integer weights give the same tables on every machine.
        spread = np.rint(256 * interpolation(self.knots)).astype(np.int64)
        dense = (spread @ self.logits.astype(np.int64) @ spread.T + 0x8000) >> 16
        return dense.reshape(len(dense), -1).astype(np.int16)

    def to_json(self) -> str:
        tables = [
            json.dumps({"cues": [Cue(i).name.lower() for i in pair], "logits": logits.tolist()})
            for pair, logits in zip(self.cue_pairs, self.logits)
        ]
        head = f'{{"format": {FORMAT}, "knots": {list(self.knots)}, "tables": [\n'
        return head + ",\n".join(tables) + "\n]}\n"


def interpolation(knots: Sequence[int]) -> np.ndarray:
    """(levels, knots): each knot's share in the value at each level."""
    levels = np.arange(c.CUE_LEVELS)
    return np.array([np.interp(levels, knots, unit) for unit in np.eye(len(knots))]).T


def load_model(path: str = "") -> Model:
    file = Path(path).expanduser() if path else BUILT_IN
    try:
        return _parse(file.read_bytes())
    except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        detail = f"unknown or missing name {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"cannot use the confidence model {file} ({detail}): "
            "give a file that `stereo-conf fit` wrote"
        ) from error


@functools.lru_cache(maxsize=4)
def _parse(content: bytes) -> Model:
    document = json.loads(content)
    if document["format"] != FORMAT:
        raise ValueError(f"its format is {document['format']!r}, and this version reads {FORMAT}")
    knots, tables = document["knots"], document["tables"]
    pairs = np.array([[Cue[name.upper()] for name in table["cues"]] for table in tables], np.int32)
    logits = np.array([table["logits"] for table in tables], np.int64)
    if pairs.shape != (len(tables), 2) or logits.shape != (len(tables), len(knots), len(knots)):
        raise ValueError("each table needs two cues, and a logit for each pair of knots")
    if np.any(np.diff(knots) <= 0) or np.abs(logits).max(axis=(1, 2)).sum() > 32000:
        raise ValueError("its knots must rise, and the sum of its logits must fit in 16 bits")
    return Model(knots, pairs, logits)
