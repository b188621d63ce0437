"""What the network is taught: to choose well, to know its odds, and to weigh each kind of error."""

from typing import Dict, NamedTuple, Optional, Tuple

import cv2
import numpy as np
import torch
import torch.nn.functional as functional

from ..backends import constants as c
from ..backends.cpu.buffers import MARGIN, ROW_MARGIN
from ..backends.cpu.evidence import DISPARITY, LEVEL
from ..backends.network import LAYERS, Layer
from ..evaluation.scenes import Scene
from ..simulation.hazards import Random
from .backward import channels
from .forward import Pass
from .old_model import OldModel


class Costs(NamedTuple):
    """Against 1 for leaving out an ordinary point that is right."""

    thin_miss: float = 25.0
    near_miss: float = 3.0  # beyond the full-size search
    slip: float = 3.0  # a kept point that is wrong
    ghost: float = 10.0  # more, if it is off by over _GHOST tolerances
    ghost_patch: float = 300.0  # and more still where its neighbours are likely-looking ghosts too


class _Truth(NamedTuple):
    """For each cell of one scale."""

    disparity: torch.Tensor  # in that scale's cell steps
    known: torch.Tensor
    tolerance: torch.Tensor
    worth: torch.Tensor
    taught: Optional[torch.Tensor] = None  # an old model's answers and probabilities


_GHOST = 3.0
_NEAR_TOLERANCE = 0.02  # of the disparity, beyond the full-size search
_COARSE_TOLERANCE = 0.75  # of a coarse scale's own pixel
_PATCH = 16  # pixels
_THIN_WIDTH, _THIN_RISE = 13, 2.0  # pixels
_KEEP_WEIGHT, _PRECISION_WEIGHT, _TEACHER_WEIGHT = 0.25, 1.5, 10.0
_CHOICE_WEIGHTS = {"choice0b": 1.0, "choice0a": 0.4}  # the others have _COARSE_WEIGHT
_COARSE_WEIGHT = 0.2


def head_gradients(
    forward: Pass, scene: Scene, costs: Costs, random: Random, teacher: Optional[OldModel] = None
) -> Tuple[float, Dict[str, torch.Tensor]]:
    """The loss, and its gradient at the outputs of each choice's head."""
    heads, total, pixel = {}, torch.zeros(()), tuple(random.randint(2, size=2))
    worth = _worth(scene, costs)
    truths = [_truth_at(scale, scene, worth, pixel) for scale in range(forward.scales)]
    for layer in LAYERS:
        if not layer.decides or layer.scale >= forward.scales:
            continue
        (band,), columns = forward.network.bands[layer.name], forward.greys.shape[1] >> layer.scale
        head = torch.from_numpy(channels(band.head, range(c.HEAD_GROUPS), columns)[:-1])
        heads[layer.decides.name] = head.requires_grad_()
        followed = (
            _followed_cells(forward.greys, scene.left, pixel) if layer is LAYERS[-1] else None
        )
        if teacher and followed is not None:
            taught = _floats(np.stack(teacher.grade(forward.matches)))
            truths[0] = truths[0]._replace(taught=taught.flatten(1)[:, followed].view_as(taught))
        loss = _choice_loss(forward, layer, head, truths[layer.scale], followed, costs)
        total = total + _CHOICE_WEIGHTS.get(layer.decides.name, _COARSE_WEIGHT) * loss
    total.backward()
    return total.item(), {name: _inwards(head) for name, head in heads.items()}


def _choice_loss(
    forward: Pass,
    layer: Layer,
    head: torch.Tensor,
    truth: _Truth,
    followed: torch.Tensor,
    costs: Costs,
) -> torch.Tensor:
    (band,), (_, rows, columns) = forward.network.bands[layer.name], head.shape
    listed = band.candidates[..., :columns].transpose(2, 1, 0, 3)
    candidates, exists = _steps(listed[DISPARITY]), _floats(listed[LEVEL]).clamp(max=1)
    assert layer.decides
    answers = forward.network.answers[layer.decides.name][ROW_MARGIN:][:rows]
    answer = _steps(answers[:, DISPARITY, MARGIN:][:, :columns])
    scores, shares, offsets = head.split([c.CHOICES, c.CHOICES, 2])

    logits = (scores - c.EVEN_LEVEL) / c.LOGIT_STEPS
    good = exists * _within((candidates - truth.disparity).abs_(), truth.tolerance)
    odds = logits.exp() * exists
    good_share = ((odds * good).sum(0) + 1e-6) / (odds.sum(0) + 1e-6)
    choosing = _cross_entropy(logits, good, exists).mean(0)
    choosing = choosing - truth.worth.sqrt() * good.amax(0) * good_share.log()

    gaps = candidates - answer
    weights = (shares + 1) * (exists * _within(gaps.abs(), c.BLEND_TOLERANCE))
    blend = (weights * gaps).sum(0) / (weights.sum(0) + 1e-3)
    error = (answer + blend - blend.detach() - truth.disparity).abs() / truth.tolerance
    precision = torch.log1p(3 * error.clamp(max=2.5))

    best = ((scores + 1) * exists).amax(0) - 1
    grades = (best + offsets - c.HEAD_ZERO - c.EVEN_LEVEL) / c.LOGIT_STEPS
    answered = exists.amax(0)
    if followed is not None:  # the grades are for the pixels that follow the cell
        grades, answer, answered = (
            value.flatten(-2).index_select(-1, followed).view(value.shape)
            for value in (grades, answer, answered)
        )
    grading = _grading_loss(grades, answer, truth, costs, _PATCH >> layer.scale + 1)
    return (truth.known * (choosing + _PRECISION_WEIGHT * precision + answered * grading)).mean()


def _grading_loss(
    grades: torch.Tensor, answer: torch.Tensor, truth: _Truth, costs: Costs, patch: int
) -> torch.Tensor:
    confidence, keep = grades
    error = (answer - truth.disparity).abs_() / truth.tolerance
    right, ghost = _within(error, 1), truth.known * (1 - _within(error, _GHOST))
    # A solid patch of ghosts makes or clears an obstacle, so it costs far more than specks.
    likely_ghosts = (ghost * confidence.detach().sigmoid()).numpy()
    solidity = torch.from_numpy(cv2.blur(likely_ghosts, (patch + 1, patch + 1)))
    harm = costs.slip + ghost * (costs.ghost + 2 * truth.worth + costs.ghost_patch * solidity)
    stake = torch.lerp(harm, truth.worth, right)
    target, weight = right, torch.ones(())
    if truth.taught is not None:  # its probability holds only for its own answer
        old_answer, probability = truth.taught
        agrees = _within((answer - old_answer).abs_(), c.CELL_STEPS) * (probability > 0)
        target, weight = torch.lerp(right, probability, agrees), 1 + _TEACHER_WEIGHT * agrees
    believing = weight * _cross_entropy(confidence, target)
    return believing + _KEEP_WEIGHT * _cross_entropy(keep, right, stake)


def _worth(scene: Scene, costs: Costs) -> np.ndarray:
    """What it costs to leave out each pixel."""
    truth = np.nan_to_num(scene.truth)
    worth = np.where(truth > scene.num_disparities, np.float32(costs.near_miss), np.float32(1))
    for shape in (1, _THIN_WIDTH), (_THIN_WIDTH, 1):
        background = cv2.morphologyEx(truth, cv2.MORPH_OPEN, np.ones(shape, np.uint8))
        worth[(truth - background > _THIN_RISE) & (background > 0)] = costs.thin_miss
    return worth


def _truth_at(scale: int, scene: Scene, worth: np.ndarray, pixel: Tuple[int, ...]) -> _Truth:
    """From one of the four pixels at each cell's centre."""
    size = 2 << scale
    sample = tuple(slice(size // 2 - 1 + offset, None, size) for offset in pixel)
    pixels, steps = _floats(scene.truth[sample]), c.CELL_STEPS >> scale
    known, pixels = pixels.isfinite().float(), pixels.nan_to_num()
    beyond = (_NEAR_TOLERANCE * pixels) * (pixels > scene.num_disparities - 1)
    tolerance = beyond.clamp(min=max(1, _COARSE_TOLERANCE * 2**scale))
    worths = _floats(worth[sample]) if scale == 0 else torch.ones(())
    return _Truth(steps * pixels, known, steps * tolerance, worths)


def _followed_cells(greys: np.ndarray, left: np.ndarray, pixel: Tuple[int, ...]) -> torch.Tensor:
    """For one pixel of each cell, the index of the closest cell in grey; see cpu/cells.py."""
    (rows, columns), (down, across) = greys.shape, pixel
    cells = np.pad(np.arange(rows * columns, dtype=np.int32).reshape(rows, columns), 1, "edge")
    padded, grey = np.pad(greys, 1, "edge"), left[down::2, across::2]
    best, followed = np.abs(greys - grey), cells[1:-1, 1:-1]
    y, x = 2 * down, 2 * across
    for top, first, handicap in (
        (1, x, c.SIDE_HANDICAP),
        (y, 1, c.SIDE_HANDICAP),
        (y, x, c.CORNER_HANDICAP),
    ):
        window = np.s_[top : top + rows, first : first + columns]
        step = np.abs(padded[window] - grey)
        step += np.int16(handicap) * (step > 0)
        followed, best = (
            followed + (step < best) * (cells[window] - followed),
            np.minimum(step, best),
        )
    return torch.from_numpy(followed.ravel().astype(np.int64))


def _inwards(head: torch.Tensor) -> torch.Tensor:
    """An output at a limit may only be pulled back from it."""
    value, gradient = head.detach(), head.grad
    highest, lowest = value.clamp(max=1), (value - c.MAX_ACTIVATION).clamp_(min=-1)
    return gradient.clamp(lowest, highest)


def _cross_entropy(
    logits: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor = None
) -> torch.Tensor:
    return functional.binary_cross_entropy_with_logits(logits, labels, weights, reduction="none")


def _within(distance: torch.Tensor, limit: torch.Tensor) -> torch.Tensor:
    """1 or 0, in floats: PyTorch is slow with masks."""
    return torch.le(distance, limit, out=torch.empty_like(distance))


def _floats(array: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(array.astype(np.float32, order="C"))


def _steps(disparities: np.ndarray) -> torch.Tensor:
    return _floats(disparities.view(np.uint16))
