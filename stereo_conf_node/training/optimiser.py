"""The weights in floating point, their rounding to a model, and how a step changes them."""

from typing import Dict, Optional, Sequence

import numpy as np
import torch

from ..backends import constants as c
from ..backends.engine import Matrix, Model
from ..backends.network import LAYER_BY_NAME, Layer, matrix_shapes
from .backward import Gradient, mean_inputs

_ONE = 1 << c.WEIGHT_SHIFT  # a weight of one
_SHAPES = matrix_shapes()
_ROOM = tuple(np.max(list(_SHAPES.values()), axis=0))  # each matrix is padded to this
_MOMENTUM, _SQUARES_MOMENTUM, _MEANS_MOMENTUM = 0.95, 0.99, 0.98
_WEIGHT_RATE, _HEAD_RATE, _BIAS_RATE = 0.006, 0.003, 0.15  # biases are in activations
_DECAY = 1.5e-4
_FIRST_ACTIVATION = 20.0
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # Jordan's coefficients for Muon


class Optimiser:
    """Muon for the weights, and Adam for the biases.

    A bias here is its output at the mean input. Otherwise, as no input is negative, every change
    of a weight would also move the output's level.
    """

    def __init__(self, seed: int, start: Optional[Model] = None) -> None:
        stack = (len(_SHAPES), *_ROOM)
        self._rest = torch.zeros(stack)  # what the weights decay towards
        rates = [_WEIGHT_RATE if name in LAYER_BY_NAME else _HEAD_RATE for name in _SHAPES]
        self._rates = torch.tensor(rates)
        self.state = state = {name: torch.zeros(stack) for name in ("weights", "momentum")}
        state.update({name: torch.zeros(stack[:2]) for name in ("biases", "drift", "squares")})
        state.update(means=torch.zeros(len(_SHAPES), _ROOM[1], 1))
        random = torch.Generator().manual_seed(seed)
        for index, (name, (outputs, inputs)) in enumerate(_SHAPES.items()):
            weights = state["weights"][index, :outputs, :inputs]
            biases, layer = state["biases"][index, :outputs], LAYER_BY_NAME.get(name)
            if layer and _is_residual(layer):
                self._rest[index, :outputs, c.GROUP * layer.feature_groups :].fill_diagonal_(1)
            if start:
                weights.copy_(torch.tensor(start[name].weights) / _ONE)
                biases.copy_(torch.tensor(start[name].biases) / _ONE - 0.5)
                continue
            spread = (0.2 if not layer else 0.4 if _is_residual(layer) else 0.9) / inputs**0.5
            weights.normal_(0, spread, generator=random).add_(self._rest[index, :outputs, :inputs])
            biases.fill_(_FIRST_ACTIVATION if layer else c.HEAD_ZERO)
            if not layer:
                biases[: c.CHOICES] = c.EVEN_LEVEL

    def model(self) -> Model:
        weights = self._rounded()
        at_means = (weights @ self.state["means"])[..., 0]
        biases = (_ONE * (self.state["biases"] + 0.5) - at_means).round()
        whole_weights = weights.numpy().astype(np.int8)
        whole_biases = biases.clamp(-c.MAX_BIAS, c.MAX_BIAS).numpy().astype(np.int32)
        return {
            name: Matrix(
                whole_weights[i, :outputs, :inputs].copy(), whole_biases[i, :outputs].copy()
            )
            for i, (name, (outputs, inputs)) in enumerate(_SHAPES.items())
        }

    def weights(self) -> Dict[str, torch.Tensor]:
        """As the model has them, for the backward pass."""
        weights = self._rounded() / _ONE
        return {name: weights[i, :o, :n] for i, (name, (o, n)) in enumerate(_SHAPES.items())}

    def centre(self, means: torch.Tensor, keep_outputs: bool = True) -> None:
        if keep_outputs:
            change = self._rounded() @ (means - self.state["means"])
            self.state["biases"] += change[..., 0] / _ONE
        self.state["means"] = means

    def stacked(self, gradients: Dict[str, Gradient]) -> Gradient:
        """One crop's, padded like the weights. A head that was not used has none."""
        weights = torch.zeros(len(_SHAPES), _ROOM[0], _ROOM[1] + 1)
        means = self.state["means"].clone()
        for index, (name, (outputs, inputs)) in enumerate(_SHAPES.items()):
            if name in gradients:
                weights[index, :outputs, :inputs] = gradients[name].weights[:, :-1]
                weights[index, :outputs, -1] = gradients[name].weights[:, -1]
                means[index, :inputs, 0] = gradients[name].mean_inputs
        weights[..., :-1] -= weights[..., -1:] * self.state["means"].mT
        return Gradient(weights, means)

    def step(self, crops: Sequence[Gradient], rate: float) -> None:
        state = self.state
        total: torch.Tensor = sum(crop.weights for crop in crops)
        of_weights, of_biases = total[..., :-1], total[..., -1]
        state["momentum"].lerp_(of_weights, 1 - _MOMENTUM)
        update = _orthogonalised(of_weights.lerp(state["momentum"], _MOMENTUM))
        state["weights"].lerp_(self._rest, _DECAY * rate)
        state["weights"].sub_(rate * self._rates[:, None, None] * update)
        state["weights"].clamp_(-c.MAX_WEIGHT / _ONE, c.MAX_WEIGHT / _ONE)

        state["drift"].lerp_(of_biases, 1 - _MOMENTUM)
        state["squares"].lerp_(of_biases**2, 1 - _SQUARES_MOMENTUM)
        state["biases"] -= rate * _BIAS_RATE * state["drift"] / (state["squares"].sqrt() + 1e-12)
        self.centre(state["means"].lerp(mean_inputs(crops), 1 - _MEANS_MOMENTUM))

    def _rounded(self) -> torch.Tensor:
        return (_ONE * self.state["weights"]).round()


def _is_residual(layer: Layer) -> bool:
    """Its first taps are of its own scale, so it starts by passing them on."""
    return bool(layer.taps) and LAYER_BY_NAME[layer.taps[0].layer].scale == layer.scale


def _orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    linear, cubic, quintic = _NEWTON_SCHULZ
    result = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-20)
    for _ in range(5):
        square = result @ result.mT
        result = linear * result + (cubic * square + quintic * square @ square) @ result
    return result
