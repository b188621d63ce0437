"""The confidence model: logits that are sums of small tables, each over two cues.

`logits` and `safeties` grade a scale's own answer: is it right, and is it no ghost? `fusion` then
corrects both, and asks the same of the answer inherited from the next coarser scale.
"""

import functools
import json
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Sequence

import numpy as np

from .backends import constants as c
from .backends.cues import FIRST_FUSION_CUE, Cue, Head
from .errors import InputError
from .formats.small_files import MEGABYTE, read_small, user_path

FORMAT = 2
BUILT_IN = Path(__file__).with_name("confidence_model.json")
_MAX_FILE_BYTES = 8 * MEGABYTE
_SIZES = ("full", "half", "quarter")
_BAD_CONTENT = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
_MAX_SUM, _MAX_HEAD_SUM = 32000, 28000  # so that every sum fits in 16 bits
# Where a model of format 1 overrules the fusion: levels of OWN_LEVEL and GAP, and the penalty.
_LIKELY, _SAME_ANSWER, _OVERRULED = 12, 8, -4096


class Case(NamedTuple):
    """A scale's place among the others. Each has fusion tables of its own."""

    scale: int
    has_coarser: bool

    @property
    def name(self) -> str:
        return _SIZES[self.scale] + ("" if self.has_coarser else "_alone")

    @property
    def heads(self) -> List[Head]:
        return list(Head) if self.has_coarser else [Head.OWN, Head.OWN_SAFETY]


def cases(scales: int) -> Sequence[Case]:
    """From the full size on."""
    return [Case(scale, scale + 1 < scales) for scale in range(scales)]


ALL_CASES = sorted({case for scales in range(c.MAX_SCALES) for case in cases(scales + 1)})


class Model(NamedTuple):
    knots: Sequence[int]  # the cue levels at which a table has values; it is bilinear between
    cue_pairs: np.ndarray  # int32 (tables, 2)
    logits: np.ndarray  # (tables, knots, knots), in whole 1/LOGIT_STEPS
    safeties: Dict[Case, np.ndarray]  # likewise: these tables' part of Head.OWN_SAFETY
    fusion_knots: Sequence[int]
    fusion_pairs: np.ndarray
    fusion: Dict[Case, np.ndarray]  # (Head, tables, knots, knots)

    def dense_logits(self, scales: int) -> np.ndarray:
        """The tables at every level, as the kernels read them."""
        both = [[self.logits, self.safeties[case]] for case in cases(scales)]
        return _lifted(_dense(np.array(both), self.knots))

    def dense_heads(self, scales: int) -> np.ndarray:
        heads = [self.fusion[case] for case in cases(scales)]
        return _lifted(_dense(np.array(heads), self.fusion_knots))

    def to_json(self) -> str:
        def lines(pairs: np.ndarray, logits: Sequence[Dict[str, Any]]) -> str:
            names = [[Cue(cue).name.lower() for cue in pair] for pair in pairs]
            tables = [{"cues": pair, **values} for pair, values in zip(names, logits)]
            return ",\n".join(json.dumps(table, separators=(",", ":")) for table in tables)

        own = [
            {
                "logits": logits.tolist(),
                **{case.name: self.safeties[case][table].tolist() for case in ALL_CASES},
            }
            for table, logits in enumerate(self.logits)
        ]
        fused = [
            {case.name: self.fusion[case][case.heads, table].tolist() for case in ALL_CASES}
            for table in range(len(self.fusion_pairs))
        ]
        return (
            f'{{"format": {FORMAT}, "knots": {list(self.knots)}, "tables": [\n'
            f'{lines(self.cue_pairs, own)}\n], "fusion": [\n'
            f"{lines(self.fusion_pairs, fused)}\n]}}\n"
        )


def interpolation(knots: Sequence[int]) -> np.ndarray:
    """(levels, knots): each knot's share in the value at each level."""
    levels = np.arange(c.CUE_LEVELS)
    return np.array([np.interp(levels, knots, unit) for unit in np.eye(len(knots))]).T


def load_model(path: str = "") -> Model:
    file = user_path(path) if path else BUILT_IN
    try:
        return _parse(read_small(file, _MAX_FILE_BYTES))
    except _BAD_CONTENT as error:
        detail = f"unknown or missing name {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"cannot use the confidence model {file} ({detail}): "
            "give a file that `stereo-conf fit` wrote"
        ) from error


def _dense(logits: np.ndarray, knots: Sequence[int]) -> np.ndarray:
    # Integer weights give the same tables on every machine; as floats, the sums are still exact.
    spread = np.rint(256 * interpolation(knots))
    dense = ((spread @ logits @ spread.T).astype(np.int64) + 0x8000) >> 16
    return dense.reshape(*dense.shape[:-2], -1)


def _lifted(dense: np.ndarray) -> np.ndarray:
    """Heads last. No entry is negative, and a head's entries add up to HEAD_ZERO + its logit."""
    lifts = np.abs(dense).max(axis=-1, keepdims=True)
    dense = dense + lifts
    dense[:, :, 0] += c.HEAD_ZERO - lifts.sum(axis=2)
    return np.ascontiguousarray(np.moveaxis(dense, 1, -1), np.uint16)


@functools.lru_cache(maxsize=4)
def _parse(content: bytes) -> Model:
    document = json.loads(content)
    if document["format"] not in (1, FORMAT):
        raise ValueError(f"its format is {document['format']!r}, and this version reads 1 and 2")
    knots, tables = document["knots"], document["tables"]
    pairs = _pairs(tables)
    logits = _checked([table["logits"] for table in tables], knots, _MAX_SUM)
    if pairs.max() >= FIRST_FUSION_CUE:
        raise ValueError(f"only a fusion table can use {Cue(pairs.max()).name.lower()}")
    if document["format"] == 1:
        return _from_format_1(knots, pairs, logits)

    fused, safeties, fusion = document["fusion"], {}, {}
    for case in ALL_CASES:
        safeties[case] = _checked([table[case.name] for table in tables], knots, _MAX_SUM)
        fusion[case] = heads = np.zeros((len(Head), len(fused), len(knots), len(knots)), np.int64)
        for head in case.heads:
            given = [table[case.name][head] for table in fused]
            heads[head] = _checked(given, knots, _MAX_HEAD_SUM)
    return Model(knots, pairs, logits, safeties, knots, _pairs(fused), fusion)


def _pairs(tables: Sequence[Dict[str, Any]]) -> np.ndarray:
    pairs = np.array([[Cue[name.upper()] for name in table["cues"]] for table in tables], np.int32)
    if pairs.shape != (len(tables), 2):
        raise ValueError("it needs tables, each with two cues")
    return pairs


def _checked(tables: Any, knots: Sequence[int], most: int) -> np.ndarray:
    logits = np.array(tables, np.int64)
    if logits.shape != (len(tables), len(knots), len(knots)):
        raise ValueError("each table needs a logit for each pair of knots")
    if np.any(np.diff(knots) <= 0) or np.abs(logits).max(axis=(1, 2)).sum() > most:
        raise ValueError("its knots must rise, and the sum of its logits must fit in 16 bits")
    return logits


def _from_format_1(knots: Sequence[int], pairs: np.ndarray, logits: np.ndarray) -> Model:
    """It has no fusion, and borrows the built-in one for ghosts and for what it cannot answer.

    Wherever it favours the full-size answer, that answer keeps the model's own probability.
    """
    built_in, levels = load_model(), range(c.CUE_LEVELS)
    overruling = [[Cue.OWN_LEVEL, Cue.GAP]]
    fusion_pairs = np.vstack([built_in.fusion_pairs, built_in.cue_pairs, overruling])
    count, fusion = len(built_in.fusion_pairs), {}
    for case, heads in built_in.fusion.items():
        dense = np.zeros((len(Head), len(fusion_pairs), len(levels) ** 2), np.int64)
        dense[:, :count] = _dense(heads, built_in.fusion_knots)
        dense[Head.OWN_SAFETY, count:-1] = _dense(built_in.safeties[case], built_in.knots)
        fusion[case] = tables = dense.reshape(len(Head), -1, len(levels), len(levels))
        if case.scale == 0:
            tables[Head.OWN] = 0
            tables[Head.INHERITED, -1, _LIKELY:, :_SAME_ANSWER] = _OVERRULED
    safeties = dict.fromkeys(ALL_CASES, np.zeros_like(logits))
    return Model(knots, pairs, logits, safeties, levels, fusion_pairs.astype(np.int32), fusion)
