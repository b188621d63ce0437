import argparse
import os
import sys
import tempfile
from pathlib import Path
from typing import List

from ..errors import InputError
from ..evaluation.scenes import Scene, read_scenes
from ..model import load_model
from ..presentation.text_table import as_text
from ..runtime.memory import keep_freed_memory
from ..training.corpus import size_for
from ..training.holding_out import ONE_IN, POOLED, compare, every_fourth, split
from ..training.old_model import read_old_model
from .options import add_shrink, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, count = parser.add_argument, positive(int)
    add("folder", type=Path, nargs="?", help="scenes with ground truth; optional with --from")
    add("-o", "--output", type=Path, default=Path("confidence_model.json"), metavar="FILE")
    start = parser.add_mutually_exclusive_group().add_argument
    start("--from", dest="old", type=Path, metavar="FILE", help="migrate a model of format 1 or 2")
    start("--from-scratch", action="store_true", help="start from random weights; takes hours")
    add("--seed", type=_seed, default=0, metavar="N", help="of all that is random; default: 0")
    add("--steps", type=count, metavar="N", help="train for N steps, in place of the usual number")
    add("--simulated", type=count, metavar="N", help="add N generated scenes, likewise")
    add(
        "--leave-out",
        action="append",
        metavar="SCENE",
        help="score this scene and do not train on it; may be repeated. Default: every fourth, or "
        "none with --from-scratch",
    )
    add("--threads", type=count, default=os.cpu_count(), metavar="N", help="default: all cores")
    add_shrink(parser)


def run(options: argparse.Namespace) -> None:
    if not options.folder and not options.old:
        raise InputError("give a FOLDER of scenes with ground truth, or --from with an old model")
    teacher = read_old_model(options.old) if options.old else None
    scenes = read_scenes(options.folder, options.shrink, print) if options.folder else []
    names = options.leave_out or ([] if options.from_scratch else every_fourth(scenes))
    scenes, held_out = split(scenes, names)
    _check_output(options.output)

    # Only these need PyTorch, so --help and the checks above work without it.
    from ..training.fitting import fit
    from ..training.recipes import FINE_TUNING, FROM_SCRATCH, MIGRATION, Recipe

    size, plan = FROM_SCRATCH if options.from_scratch else MIGRATION if teacher else FINE_TUNING
    recipe = Recipe(
        size_for(options.simulated, scenes) if options.simulated else size,
        plan._replace(steps=options.steps or plan.steps, seed=options.seed),
    )
    start = None if options.from_scratch else load_model()
    keep_freed_memory()
    fit(scenes, recipe, start, teacher, options.output, options.threads)
    print(f"Wrote {options.output}. Use it through the setting confidence_model.")
    if held_out:
        _report(held_out, options.output)
    elif scenes:
        print(f"It is not scored: that needs --leave-out, or fine-tuning on {ONE_IN} scenes.")


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from 0 to {2**32 - 1}")
    return int(text)


def _check_output(output: Path) -> None:
    if output.exists():
        raise InputError(f"{output} exists: remove it, or name another file with -o")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=output.parent).close()
    except OSError as error:
        raise InputError(
            f"cannot write {output} ({error.strerror}): name another file with -o"
        ) from error


def _report(held_out: List[Scene], output: Path) -> None:
    table = compare(held_out, output)
    print(f"\nScenes that were left out of this training\n{as_text(table)}")
    if table[f"{POOLED}, fitted"]["auc"] > table[f"{POOLED}, built-in"]["auc"]:
        print("Warning: the built-in model ranks these scenes' points better.", file=sys.stderr)
