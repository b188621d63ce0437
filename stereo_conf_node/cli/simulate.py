import argparse
import functools
import itertools
from pathlib import Path
from typing import Tuple

from ..bags.simulated import write_drive
from ..bags.writing import OutputBag
from ..presentation.progress import progress
from ..simulation import DEMO_ROOM, Frame, Pose, Sensor, furnished_room, tour
from .bag import add_storage
from .options import positive
from .signals import deferred_signals

_RATE = 30
_LAP = 60  # frames


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", type=Path, help="the new bag's folder")
    parser.add_argument("--frames", type=positive(int), default=_LAP, help="at 30 Hz; default: 60")
    parser.add_argument("--room", type=positive(int), default=DEMO_ROOM, help="a seed")
    add_storage(parser)


def run(options: argparse.Namespace) -> int:
    sensor, room, poses = Sensor(), furnished_room(options.room % 2**32), tour(_LAP)

    @functools.lru_cache(maxsize=None)
    def view(index: int) -> Tuple[Pose, Frame]:
        return poses[index], sensor.capture(room, poses[index], index)

    with deferred_signals() as stopped, OutputBag(options.output, options.storage) as out:
        numbers = itertools.takewhile(lambda _: not stopped, range(options.frames))
        drive = (view(n % _LAP) for n in progress(numbers, total=options.frames, unit="frame"))
        count = write_drive(out, drive, sensor.camera, _RATE)
    print(f"Wrote {count} stereo frames, their calibration and TF to {options.output}.")
    return stopped[0] if stopped else 0
