"""Fits a model one part after another, as each part's cues come from those before it."""

from typing import List, Optional, Sequence

import numpy as np

from ..backends import constants as c
from ..backends.cues import FIRST_FUSION_CUE, Cue, Head
from ..model import ALL_CASES, Case, Model
from ..presentation.progress import progress
from . import layout
from .lessons import Lesson
from .regression import Regression
from .training import fusion_samples, own_samples

_FEW_EXAMPLES = 30
# A fit is too sure of itself on other scenes than its own, so the model stores weaker logits.
_STEPS = 0.85 * c.LOGIT_STEPS
_SAFETY_STIFFNESS = 20  # its loss rests on a few heavy samples, which would bend the tables


def blank_model() -> Model:
    pairs, fusion_pairs = (np.array(t, np.int32) for t in (layout.TABLES, layout.FUSION_TABLES))
    knots, table = layout.KNOTS, (len(layout.KNOTS),) * 2
    fusion = {case: np.zeros((len(Head), len(fusion_pairs), *table), int) for case in ALL_CASES}
    logits = np.zeros((len(pairs), *table), int)
    safeties = dict.fromkeys(ALL_CASES, logits)
    return Model(knots, pairs, logits, safeties, knots, fusion_pairs, fusion)


def fit_model(
    lessons: Sequence[Lesson], start: Optional[Model] = None, cases: Sequence[Case] = ALL_CASES
) -> Model:
    """A `start` near the result saves time, and supplies the cases that are left out."""
    model = fit_own(lessons, start or blank_model())
    for case in progress(sorted(cases, reverse=True), "fitting", leave=False):
        model = fit_fusion(lessons, model, case)
    return model


def fit_own(lessons: Sequence[Lesson], model: Model) -> Model:
    regression = Regression(model.cue_pairs, model.knots)
    weights = regression.fit(own_samples(lessons, model), model.logits / _STEPS)
    return model._replace(logits=_whole(weights))


def fit_fusion(lessons: Sequence[Lesson], model: Model, case: Case) -> Model:
    heads, safeties = model.fusion[case].copy(), model.safeties[case]
    for head, samples in fusion_samples(lessons, model, case).items():
        pairs, start = model.fusion_pairs, heads[head]
        if head == Head.OWN_SAFETY:  # both sets of tables add up to it
            pairs, start = np.vstack([pairs, model.cue_pairs]), np.vstack([start, safeties])
        is_safety = head in (Head.OWN_SAFETY, Head.INHERITED_SAFETY)
        regression = Regression(pairs, model.knots, _SAFETY_STIFFNESS if is_safety else 1)
        given = own_logits(model, samples.cues) if head == Head.OWN else 0.0
        fitted = _whole(regression.fit(samples, start / _STEPS, given))
        heads[head], of_own_tables = np.split(fitted, [len(model.fusion_pairs)])
        if head == Head.OWN_SAFETY:
            safeties = of_own_tables
    return model._replace(
        safeties={**model.safeties, case: safeties}, fusion={**model.fusion, case: heads}
    )


def own_logits(model: Model, cues: np.ndarray) -> np.ndarray:
    return Regression(model.cue_pairs, model.knots).logits(model.logits / _STEPS, cues)


def unseen_cues(lessons: Sequence[Lesson], model: Model) -> List[str]:
    """Says where a cue has too few examples in these lessons for a fit to mean anything."""
    warnings, cues = [], own_samples(lessons, model).cues
    used = np.union1d(model.cue_pairs, model.fusion_pairs)
    for cue in used[(used < FIRST_FUSION_CUE) & (used != Cue.FLAW)]:
        counts = np.bincount(cues[:, cue], minlength=c.CUE_LEVELS)
        halves = zip(("lower", "upper"), counts.reshape(2, -1).sum(axis=1))
        warnings += [
            f"the cue {Cue(cue).name.lower()} has {count} examples in the {half} half of its "
            "range, so the model rests on simulation there: add scenes that differ more"
            for half, count in halves
            if count < _FEW_EXAMPLES
        ]
    return warnings


def _whole(weights: np.ndarray) -> np.ndarray:
    return np.rint(weights * _STEPS).astype(int)
