"""Models of formats 1 and 2, which added up tables over hand-made cues, as teachers for `fit`.

The numbers here are part of those formats. A *cell* has the same record as it had then.
"""

import json
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from ..backends import constants as c
from ..backends.cpu import twins
from ..backends.cpu.buffers import MARGIN
from ..backends.cpu.search import Matches
from ..formats.small_files import read_small
from ..model import MAX_FILE_BYTES, OLD_FORMATS, explaining_bad_content

Planes = Dict[str, Any]  # an array with a value for each cell, or one number for them all
Tables = List[Tuple[str, str, np.ndarray]]  # two cues, and logits by head and by their levels

_CUE_LEVELS = 32
_FULL_SCALE = dict(
    ratio=80, rival=100, sharpness=64, near_end=4, image_edge=48, brightness=255, roughness=512,
    near_support=504, left_support=378, right_support=378, column_support=756, row_evidence=124,
    row_texture=200, texture_side=48, ridge=448, mid_support=1575, like_support=1200, likeness=400,
    behind=20, like_behind=120, flatness=12, mid_failures=20, mid_texture=500, residual=300,
    flaw=31, far_support=1400, far_agreement=25, far_cost=1400, far_repetition=400, slant=640,
    wide_strength=1400, wide_at_end=12, wide_repetition=400, twin_cost=1080, twin_dip=810,
    twin_margin=1400, twin_grey=1800, periodicity=1800, unique_detail=1800, alias_risk=400,
    frame_cost=80, frame_at_end=24, frame_strong=256,
)  # fmt: skip
_FUSION_FULL_SCALE = dict(
    _FULL_SCALE, own_level=160, coarse_level=31, coarse_safety=31, coarse_spread=256,
    coarse_mismatch=24, gap=384, nearer=768, beyond=64, own_vote=48, coarse_vote=48,
    any_periodicity=31,
)  # fmt: skip
_CASES = ("full", "full_alone", "half", "half_alone", "quarter_alone")  # alone: the coarsest scale
_OWN, _OWN_SAFETY, _INHERITED, _INHERITED_SAFETY = range(4)  # the fusion's heads
_EVEN_LEVEL, _LOGIT_STEPS = 80, 16  # a level is a logit; 0 means no answer
_MAX_LOGIT, _LEVEL_CUE_ZERO, _INHERIT_MARGIN, _SAME_ANSWER = 4096, 24, 8, 96


class OldModel(NamedTuple):
    logits: Tables
    safeties: Dict[str, Tables]  # by case; format 1 has neither these nor a fusion
    fusion: Dict[str, Tables]

    def grade(self, scales: Sequence[Matches]) -> Tuple[np.ndarray, np.ndarray]:
        """Each full-size cell's answer in cell steps, and its probability, which is 0 for none."""
        if self.fusion:
            grades = None
            for matches in reversed(scales):
                grades = self._fused(matches, grades)
            assert grades
            answer, level = grades["answer"], grades["level"]
        else:
            answer, answered, cues = _survey(scales[0])
            level = _level(_add_up(self.logits, cues)[0]) * answered
        return answer, (level > 0) / (1 + np.exp((_EVEN_LEVEL - level) / _LOGIT_STEPS))

    def _fused(self, matches: Matches, coarser: Optional[Planes]) -> Planes:
        """Each cell keeps its own answer, or inherits the coarser scale's."""
        geometry, grey = matches.images.geometry, matches.plane(matches.cells.grey)
        case = ("full", "half", "quarter")[geometry.scale] + ("" if coarser else "_alone")
        own, answered, cues = _survey(matches)
        logit, own_safety = (
            _add_up(tables, cues)[0].clip(-_MAX_LOGIT, _MAX_LOGIT)
            for tables in (self.logits, self.safeties[case])
        )
        coarse = _inherited(coarser, grey, geometry.width)
        exists = coarse["level"] > 0
        nearer = (coarse["answer"] - own) * exists
        vote = np.where(exists & (np.abs(nearer) <= _SAME_ANSWER), 1, -1)
        own_level = _level(logit) * answered - _LEVEL_CUE_ZERO
        coarse_safety = _cue_level("own_level", coarse["safety"] - _LEVEL_CUE_ZERO)
        nearest = ((own + nearer.clip(0)) << geometry.scale) // c.CELL_STEPS
        periodicity = np.maximum(cues["periodicity"], coarse["periodicity"])
        values = dict(
            own_level=own_level,
            coarse_level=_cue_level("own_level", coarse["level"] - _LEVEL_CUE_ZERO),
            coarse_safety=coarse_safety,
            coarse_spread=coarse["spread"],
            coarse_mismatch=coarse["mismatch"],
            gap=np.where(exists, np.abs(nearer), _FUSION_FULL_SCALE["gap"]),
            nearer=nearer + 6 * c.CELL_STEPS,
            beyond=nearest - geometry.candidates + 4,
            own_vote=24 + vote * (_cue_level("own_level", own_level) - 8).clip(0),
            coarse_vote=24 + vote * (coarse_safety - 8).clip(0),
            any_periodicity=periodicity,
        )
        cues.update({name: _cue_level(name, value) for name, value in values.items()})

        heads = _add_up(self.fusion[case], cues)
        level, safety = _level(logit + heads[_OWN]) * answered, own_safety + heads[_OWN_SAFETY]
        if coarser:
            other_level = _level(heads[_INHERITED]) * exists
            inherits = other_level > (level + _INHERIT_MARGIN) * answered
            own = np.where(inherits, coarse["answer"], own)
            level = np.where(inherits, other_level, level)
            safety = np.where(inherits, heads[_INHERITED_SAFETY], safety)
        safety = _level(safety)
        return dict(answer=own, level=level, safety=safety, grey=grey, periodicity=periodicity)


def read_old_model(file: Path) -> OldModel:
    content = read_small(file, MAX_FILE_BYTES)
    fix = (
        "give --from a model of format 1 or 2, which `stereo-conf fit` wrote in version 0.1 or 0.2"
    )
    with explaining_bad_content(f"cannot migrate {file}", fix):
        document = json.loads(content)
        if document["format"] not in OLD_FORMATS:
            raise ValueError(f"its format is {document['format']!r}")
        knots, tables = document["knots"], document["tables"]
        cases = _CASES if document["format"] == 2 else ()
        return OldModel(
            _dense(tables, "logits", knots, _FULL_SCALE),
            {case: _dense(tables, case, knots, _FULL_SCALE) for case in cases},
            {case: _dense(document["fusion"], case, knots, _FUSION_FULL_SCALE) for case in cases},
        )


def _dense(tables: Sequence[Any], key: str, knots: Sequence[int], cues: Dict[str, int]) -> Tables:
    """A file has values at its knots, and a table is bilinear between them."""
    if not tables or np.any(np.diff(knots) <= 0):
        raise ValueError("it needs tables, and knots that rise")
    levels, side, dense = np.arange(_CUE_LEVELS), len(knots), []
    shares = np.rint([256 * np.interp(levels, knots, unit) for unit in np.eye(side)])
    heads = 1 if cues is _FULL_SCALE else 2 if key.endswith("_alone") else 4
    for table in tables:
        (one, other), logits = map(str.lower, table["cues"]), np.array(table[key], np.int32)
        if one not in cues or other not in cues:
            raise ValueError(f"a table cannot have the cues {one} and {other}")
        if logits.shape[-2:] != (side, side) or logits.size != heads * side**2:
            raise ValueError("each table needs a logit for each pair of knots")
        full = (shares.T @ logits @ shares).astype(np.int64) + 0x8000 >> 16
        dense.append((one, other, full.reshape(heads, -1).astype(np.int32)))
    return dense


def _add_up(tables: Tables, cues: Planes) -> Any:
    return sum(logits.take(_CUE_LEVELS * cues[a] + cues[b], axis=1) for a, b, logits in tables)


def _level(logit: np.ndarray) -> np.ndarray:
    return np.clip((logit >> 4) + _EVEN_LEVEL, 2, 255)


def _cue_level(name: str, value: Any) -> np.ndarray:
    full = _FUSION_FULL_SCALE[name]
    return np.clip(value, 0, full).astype(np.int32) * (0xFFFF // full) >> 11


def _inherited(coarser: Optional[Planes], grey: np.ndarray, width: int) -> Planes:
    """From the closest in grey of each cell's four closest coarser cells."""
    if not coarser:
        names = "answer", "level", "safety", "periodicity", "spread", "mismatch"
        return dict.fromkeys(names, np.zeros_like(grey))
    (y, x), (rows, columns) = np.indices(grey.shape), coarser["grey"].shape
    down, across = np.indices((2, 2)).reshape(2, 4, 1, 1)
    ys, xs = y // 2 + down * (2 * (y % 2) - 1), x // 2 + across * (2 * (x % 2) - 1)
    closest = ys.clip(0, rows - 1) * columns + xs.clip(0, columns - 1)
    steps = np.abs(coarser["grey"].take(closest) - grey)
    mismatches = steps + [[[0]], [[2]], [[2]], [[3]]] * (steps > 0)
    followed = closest[mismatches.argmin(0), y, x]
    chosen = {name: plane.take(followed) for name, plane in coarser.items()}

    gaps = coarser["answer"].take(closest) - chosen["answer"]
    pull = np.tensordot([9, 3, 3, 1], gaps * (np.abs(gaps) <= 80), 1)
    answer = 2 * chosen["answer"] + (pull + 4 >> 3)
    right_x = 2 * x - answer // c.CELL_STEPS
    exists = (right_x >= 0) & (right_x < width)
    exists &= _cue_level("own_level", chosen["level"] - _LEVEL_CUE_ZERO) > 0
    chosen.update(level=chosen["level"] * exists, safety=chosen["safety"] * exists)
    return dict(chosen, answer=answer, spread=np.abs(gaps).max(0), mismatch=mismatches.min(0))


class _Around:
    """The cells at some offsets from each cell, stacked."""

    def __init__(self, cells: Planes, offsets: Sequence[Tuple[int, int]]) -> None:
        self._cells, self._offsets = cells, offsets
        down, across = np.array(offsets, np.int16).T[..., None, None]
        tolerance = c.CELL_STEPS + np.maximum(28 * np.abs(down), 13 * np.abs(across))
        self.difference = self["disparity"] - cells["disparity"]
        above_floor = self.difference - 12 * down
        self.agrees, self.behind = np.abs(above_floor) <= tolerance, above_floor < -tolerance
        self.support = self["strength"] * self.agrees

    def __getitem__(self, name: str) -> np.ndarray:
        plane, reach = self._cells[name], int(np.abs(self._offsets).max())
        padded = np.pad(plane, reach) if name == "strength" else np.pad(plane, reach, "edge")
        rows, columns = plane.shape
        return np.stack(
            [padded[reach + y :, reach + x :][:rows, :columns] for y, x in self._offsets]
        )


def _grid(stride: int, reach: int = 2) -> List[Tuple[int, int]]:
    steps = range(-reach * stride, reach * stride + 1, stride)
    return [(down, across) for down in steps for across in steps]


def _records(matches: Matches) -> Planes:
    cells = {name: matches.plane(plane) for name, plane in matches.cells._asdict().items()}
    words = matches.shapes[:, 0, MARGIN : MARGIN + matches.images.geometry.columns]
    rival, sharpness, near_end, inside = ((words >> 8 * i & 255).astype(np.int16) for i in range(4))
    failed, outbid, flat = (
        cells["flags"] & bit > 0 for bit in (c.REVERSE_FAILED, c.OUTBID, c.FLAT)
    )
    capped = failed | (near_end == 0) | (cells["disparity"] == 0) | (inside == 0)
    return dict(
        cells,
        rival=rival,
        sharpness=sharpness // 2,
        near_end=near_end // 16,
        image_edge=inside // 2 - 1,
        failed=failed,
        flat=flat,
        capped=capped,
        at_end=near_end == 0,
        unanswered=outbid | (inside == 0),
        strength=np.minimum(cells["ratio"], 63) * ~capped,
    )


def _twin_cues(strips: np.ndarray, shape: Tuple[int, ...]) -> Planes:
    """Sums over 3x3 strips."""
    padded = np.pad(strips.astype(np.int32), ((1, 1), (1, 1), (0, 0)), "edge")
    lines = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    lines = np.stack([lines[:-2], lines[1:-1], lines[2:]])
    sums = lines.sum(0)
    of_strips = dict(
        twin_cost=sums[..., twins.COST],
        twin_dip=sums[..., twins.DIP],
        twin_grey=sums[..., twins.GREY],
        periodicity=sums[..., twins.PERIODICITY],
        unique_detail=sums[..., twins.UNIQUE_DETAIL],
        alias_risk=(lines[..., twins.DIP] - lines[..., twins.COST]).max(0),
    )
    at = np.ix_(np.arange(shape[0]) // c.STRIP_ROWS, np.arange(shape[1]) // c.STRIP_CELLS)
    return {name: value[at] for name, value in of_strips.items()}


def _survey(matches: Matches) -> Tuple[np.ndarray, np.ndarray, Planes]:
    """Each cell's smoothed disparity, whether it has an answer, and the levels of its cues."""
    cells, line = _records(matches), range(1, 7)
    near = _Around(cells, [offset for offset in _grid(1, 1) if any(offset)])
    left, right = (_Around(cells, [(0, sign * i) for i in line]) for sign in (-1, 1))
    column = _Around(cells, [(2 * sign * i, 0) for i in line for sign in (1, -1)])
    inner, mid, far, wide = (_Around(cells, at) for at in (_grid(2, 1), *map(_grid, (2, 5, 12))))
    above, below = _Around(cells, [(-5, 0), (5, 0)]).difference

    likeness = np.maximum(16 - np.abs(mid["grey"] - cells["grey"]), 0)
    is_blank = (inner["flat"] & (inner["grey"] == cells["grey"])).any(0)
    in_line = mid.agrees & mid.agrees[::-1] & (np.abs(mid.difference + mid.difference[::-1]) <= 96)
    far_cost, strong = far["cost"].sum(0) >> 1, cells["strength"] >= 16
    values = _twin_cues(matches.strips, strong.shape)
    values.update(
        {name: cells[name] for name in ("ratio", "rival", "sharpness", "near_end", "image_edge")},
        brightness=cells["grey"],
        roughness=np.minimum(np.abs(near.difference), 2 * c.CELL_STEPS).sum(0),
        near_support=near.support.sum(0),
        left_support=left.support.sum(0),
        right_support=right.support.sum(0),
        column_support=column.support.sum(0),
        row_evidence=cells["evidence"] + (left["evidence"] + right["evidence"]).sum(0),
        row_texture=cells["texture"] + (left["texture"] + right["texture"]).sum(0),
        texture_side=(right["texture"] - left["texture"])[:3].sum(0) + 18,
        ridge=c.CELL_STEPS - np.maximum(*(s.difference[[2, 5]].min(0) for s in (left, right))),
        mid_support=mid.support.sum(0),
        like_support=(mid.support * likeness).sum(0) >> 4,
        likeness=likeness.sum(0),
        behind=mid.behind.sum(0),
        like_behind=(mid.behind * likeness).sum(0),
        flatness=in_line.sum(0) // 2,
        mid_failures=mid["failed"].sum(0),
        mid_texture=mid["texture"].sum(0),
        residual=np.abs((mid["residual"] - cells["residual"]).sum(0)),
        flaw=np.select([cells["unanswered"], cells["capped"], is_blank], [9, 5, 2]),
        far_support=far.support.sum(0),
        far_agreement=far.agrees.sum(0),
        far_cost=far_cost,
        far_repetition=far["repetition"].sum(0),
        slant=np.abs(below - above),
        wide_strength=wide["strength"].sum(0),
        wide_at_end=wide["at_end"].sum(0),
        wide_repetition=wide["repetition"].sum(0),
        twin_margin=(11 * values["twin_cost"] >> 3) - far_cost + 400,
        alias_risk=values["alias_risk"] + (far_cost >> 2) + 100,
        frame_cost=cells["cost"][strong].sum() // max(strong.sum(), 1),
        frame_at_end=256 * cells["at_end"].sum() // strong.size,
        frame_strong=256 * strong.sum() // strong.size,
    )
    cues = {n: np.broadcast_to(_cue_level(n, value), strong.shape) for n, value in values.items()}
    pull = np.where(
        cues["sharpness"] < 6,  # a blunt minimum is noisy, and takes a wider mean
        5 * (mid.difference * in_line).sum(0),
        14 * (near.difference * (near.agrees & near.agrees[::-1])).sum(0),
    )
    return cells["disparity"] + (pull + 64 >> 7), ~cells["unanswered"], cues
