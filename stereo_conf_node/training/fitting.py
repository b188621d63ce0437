"""One run of `fit`: from scenes, through checkpoints, to a model's file."""

from pathlib import Path
from typing import Optional, Sequence

import cv2

from .. import __version__
from ..backends.engine import Model
from ..evaluation.scenes import Scene
from ..model import to_json
from ..presentation.progress import progress
from .checkpoint import Checkpoint, write_atomically
from .corpus import corpus
from .old_model import OldModel
from .recipes import Recipe
from .trainer import Trainer

CHECKPOINT_STEPS = 25


def fit(
    scenes: Sequence[Scene],
    recipe: Recipe,
    start: Optional[Model],
    teacher: Optional[OldModel],
    output: Path,
    threads: int,
) -> None:
    checkpoint = Checkpoint(output, (__version__, scenes, recipe, start, teacher))
    size, plan = recipe
    cv2.setNumThreads(1)  # as the trainer has it
    renders = list(progress(corpus(scenes, plan.seed, size), "rendering", size))
    trainer = Trainer(renders, plan, start, threads, teacher)
    checkpoint.restore(trainer)
    if trainer.done:
        print(f"Resuming from {checkpoint.file}, at step {trainer.done} of {plan.steps}.")
    else:
        print(f"Training for {plan.steps} steps. After an interruption, the same command resumes.")
    for _ in progress(trainer.steps(), "training", plan.steps, initial=trainer.done):
        if trainer.done % CHECKPOINT_STEPS == 0 or trainer.done == plan.steps:
            checkpoint.save(trainer)
    write_atomically(output, to_json(trainer.optimiser.model()).encode())
    checkpoint.file.unlink()
