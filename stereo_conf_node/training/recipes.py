"""How long, how fast and on how many rendered scenes `fit` trains."""

from typing import NamedTuple

from .trainer import Plan


class Recipe(NamedTuple):
    renders: int  # the size of the corpus
    plan: Plan


FROM_SCRATCH = Recipe(4800, Plan(steps=19500))
# These start from the built-in model. Their corpus has its shares, so that no hazard is forgotten.
FINE_TUNING = Recipe(320, Plan(steps=1000, rate=0.1))
MIGRATION = Recipe(320, Plan(steps=800, rate=0.3))
