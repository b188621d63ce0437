"""Back-propagation through the whole-number layers, as if nothing in them were rounded."""

from typing import Dict, NamedTuple, Sequence

import numpy as np
import torch

from ..backends import constants as c
from ..backends.cpu.buffers import MARGIN, ROW_MARGIN
from ..backends.network import LAYER_BY_NAME, LAYERS, Layer
from ..runtime.jit import inline, kernel
from .forward import RecordingNetwork


class Gradient(NamedTuple):
    weights: torch.Tensor  # with the biases' as a last column
    mean_inputs: torch.Tensor


def mean_inputs(crops: Sequence[Gradient]) -> torch.Tensor:
    return sum(crop.mean_inputs for crop in crops) / len(crops)


def channels(words: np.ndarray, groups: range, columns: int) -> np.ndarray:
    """float32 (channel, row, column) from (row, group, column), and a last channel of ones."""
    out = np.empty((c.GROUP * len(groups) + 1, len(words), columns), np.float32)
    _unpack(words, groups.start, out[:-1])
    out[-1] = 1
    return out


def backward(
    network: RecordingNetwork, heads: Dict[str, torch.Tensor], weights: Dict[str, torch.Tensor]
) -> Dict[str, Gradient]:
    """From the loss's gradient at each choice's head, to that of every matrix."""
    gradients: Dict[str, Gradient] = {}
    at_outputs: Dict[str, np.ndarray] = {}
    for layer in LAYERS:
        geometry = network.geometries[layer.scale]
        at_outputs[layer.name] = np.zeros(
            (layer.width, geometry.rows, geometry.columns), np.float32
        )

    for layer in reversed(LAYERS):
        (band,), errors = network.bands[layer.name], at_outputs.pop(layer.name)
        (_, rows, columns), flat = errors.shape, torch.from_numpy(errors).flatten(1)
        first = network.first_groups[layer.name]
        outputs = network.planes[layer.scale][ROW_MARGIN : ROW_MARGIN + rows]
        if layer.decides and layer.decides.name in heads:
            name = layer.decides.name
            hidden = channels(outputs, range(first, first + layer.groups), columns)
            gradients[name] = _gradient(heads[name].flatten(1), hidden)
            flat.addmm_(weights[name].T, heads[name].flatten(1))
        _stop_where_clamped(outputs, first, errors)
        inputs = channels(band.inputs, range(layer.inputs // c.GROUP), columns)
        gradients[layer.name] = _gradient(flat, inputs)
        if layer.taps:
            at_taps = weights[layer.name][:, c.GROUP * layer.feature_groups :].T @ flat
            _pass_on(layer, at_taps.numpy().reshape(-1, c.GROUP, rows, columns), at_outputs)
    return gradients


def _gradient(errors: torch.Tensor, inputs: np.ndarray) -> Gradient:
    flat = torch.from_numpy(inputs).flatten(1)
    sample = flat[:-1, ::61]  # a prime stride meets every column
    return Gradient((flat @ errors.T).T, sample.mean(1))


def _pass_on(layer: Layer, at_taps: np.ndarray, at_outputs: Dict[str, np.ndarray]) -> None:
    for tap, errors in zip(layer.taps, at_taps):
        target = at_outputs[tap.layer][c.GROUP * tap.group :][: c.GROUP]
        step = LAYER_BY_NAME[tap.layer].scale - layer.scale
        if step == 0:
            _spread(errors, np.array(tap.offsets), target)
        elif step > 0:
            _spread_to_coarser(errors, target)
        else:
            _spread_to_finer(errors, target)


@inline
def _byte(word: int, channel: int) -> np.int32:
    return np.int32(np.uint32(word) >> np.uint32(8 * channel) & np.uint32(c.MAX_ACTIVATION))


@kernel
def _unpack(words: np.ndarray, first_group: int, out: np.ndarray) -> None:
    for row in range(words.shape[0]):
        for channel in range(len(out)):
            line, to = words[row, first_group + channel // c.GROUP, MARGIN:], out[channel, row]
            for x in range(len(to)):
                to[x] = _byte(line[x], channel % c.GROUP)


@kernel
def _stop_where_clamped(outputs: np.ndarray, first_group: int, errors: np.ndarray) -> None:
    for row in range(len(outputs)):
        for channel in range(len(errors)):
            line, to = outputs[row, first_group + channel // c.GROUP, MARGIN:], errors[channel, row]
            for x in range(len(to)):
                activation = _byte(line[x], channel % c.GROUP)
                to[x] = to[x] if 0 < activation < c.MAX_ACTIVATION else np.float32(0)


@kernel
def _spread(errors: np.ndarray, offsets: np.ndarray, target: np.ndarray) -> None:
    _, rows, columns = errors.shape
    share = np.float32(1 / len(offsets))
    for channel in range(c.GROUP):
        for number in range(len(offsets)):
            down, across = offsets[number]
            for row in range(max(-down, 0), rows - max(down, 0)):
                line = errors[channel, row, max(-across, 0) :]
                to = target[channel, row + down, max(across, 0) :]
                for x in range(columns - abs(across)):
                    to[x] += share * line[x]


@kernel
def _spread_to_coarser(errors: np.ndarray, target: np.ndarray) -> None:
    for channel in range(c.GROUP):
        for row in range(errors.shape[1]):
            line, to = errors[channel, row], target[channel, row // 2]
            for x in range(len(to)):
                to[x] += line[2 * x] + line[2 * x + 1]


@kernel
def _spread_to_finer(errors: np.ndarray, target: np.ndarray) -> None:
    for channel in range(c.GROUP):
        for row in range(target.shape[1]):
            line, to = errors[channel, row // 2], target[channel, row]
            for x in range(len(line)):
                to[2 * x] += np.float32(0.25) * line[x]
                to[2 * x + 1] += np.float32(0.25) * line[x]
