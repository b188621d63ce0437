"""The training loop. Its result depends on the seed, and not on the number of threads."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator, List, NamedTuple, Optional, Sequence, Tuple

import cv2
import torch

from ..backends import constants as c
from ..backends.cpu.network import packed
from ..backends.engine import Model
from .augmentation import crop, stretched
from .backward import Gradient, backward, mean_inputs
from .corpus import LAYERED, REAL, Render, random_for
from .forward import Forward
from .loss import Costs, head_gradients
from .old_model import OldModel
from .optimiser import Optimiser

_WARM_UP, _COOL_DOWN = 0.0325, 0.6  # shares of the steps
_FEWER_SCALES = 0.03  # of the crops, for each of `scales` 1 and 2
_STRETCHED = 0.04  # of the cool-down's unlit crops with no pattern
_CENTRING_STEPS = 16  # one for each layer of depth
# Of a crop's gradient, against the usual: one solid ghost may not undo the rest.
_LARGEST_NORM = 4.0


class Plan(NamedTuple):
    steps: int
    crops: int = 4  # in each step
    rate: float = 1.0
    seed: int = 0
    costs: Costs = Costs()


class Trainer:
    """`done` and `optimiser.state` are all that a run has to save to go on later."""

    def __init__(
        self,
        renders: Sequence[Render],
        plan: Plan,
        start: Optional[Model] = None,
        threads: int = 2,
        teacher: Optional[OldModel] = None,
    ) -> None:
        torch.set_num_threads(1)  # each thread takes whole crops
        cv2.setNumThreads(1)
        self._renders, self.plan, self._is_new = renders, plan, start is None
        self._teacher = teacher
        self.optimiser, self.done = Optimiser(plan.seed, start), 0
        self.optimiser.state["usual_norm"] = torch.zeros(())
        self._pool, self._local = ThreadPoolExecutor(threads), threading.local()

    def steps(self) -> Iterator[float]:
        """Takes those that remain, and yields each one's loss."""
        state = self.optimiser.state
        for number in range(0 if self.done else _CENTRING_STEPS):
            _, gradients = self._gradients(-1 - number)
            means = mean_inputs(gradients)
            self.optimiser.centre(state["means"].lerp(means, 0.5), keep_outputs=not self._is_new)
            state["usual_norm"] = torch.stack([one.weights.norm() for one in gradients]).mean()
        while self.done < self.plan.steps:
            loss, gradients = self._gradients(self.done)
            for gradient in gradients:
                norm = gradient.weights.norm() + 1e-9
                clipped = norm.clamp(max=_LARGEST_NORM * state["usual_norm"])
                gradient.weights.mul_(clipped / norm)
                state["usual_norm"].lerp_(clipped, 0.01)
            progress = self.done / self.plan.steps
            rate = min(progress / _WARM_UP + 0.02, 1, (1 - progress) / _COOL_DOWN)
            self.optimiser.step(gradients, self.plan.rate * rate)
            self.done += 1
            yield loss

    def _gradients(self, step: int) -> Tuple[float, List[Gradient]]:
        model, weights = self.optimiser.model(), self.optimiser.weights()
        matrices = {name: packed(matrix) for name, matrix in model.items()}
        is_cooling = step >= (1 - _COOL_DOWN) * self.plan.steps

        def of_crop(number: int) -> Tuple[float, Gradient]:
            if not hasattr(self._local, "forward"):
                torch.set_flush_denormal(True)
                self._local.forward = Forward(model)
            random = random_for(f"step {step}", f"crop {number}", self.plan.seed)
            render = self._renders[random.randint(len(self._renders))]
            is_plain = not render.lit and (render.kind in REAL or render.kind in LAYERED)
            if is_cooling and is_plain and random.uniform() < _STRETCHED:
                render = stretched(render, random)
            scene = crop(render, random)
            scales = min(int(random.uniform() / _FEWER_SCALES) + 1, c.MAX_SCALES)
            forward = self._local.forward(scene, scales, matrices)
            loss, heads = head_gradients(forward, scene, self.plan.costs, random, self._teacher)
            return loss, self.optimiser.stacked(backward(forward.network, heads, weights))

        losses, gradients = zip(*self._pool.map(of_crop, range(self.plan.crops)))
        return sum(losses) / len(losses), list(gradients)
