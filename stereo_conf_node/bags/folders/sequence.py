"""Pairs a folder's files, by stamp or else by name, and gives each pair its time."""

import bisect
import re
from pathlib import Path
from typing import Any, Dict, List, Mapping, Optional, Sequence, Tuple

from ...errors import InputError
from .layout import Paths, image_files
from .stamps import LATEST_STAMP, frame_times, listed_files, listed_stamp, stamps_in_names

Name = Tuple[Any, ...]  # text and numbers in turn, which sort as people count

_USUAL_RATE = 30.0
_FIRST_STAMP = 10**9  # where none is recorded. ROS takes 0 for "no stamp"
_SIDE_WORD = re.compile(r"left|right|infra[12]|(?<![a-z])[lr](?![a-z])")


class FileSequence:
    """`sides` holds the left and the right files by stamp. A pair's two have the same."""

    def __init__(self, cameras: Paths, rate: Optional[float], tolerance: int) -> None:
        self.timing = ""  # where the stamps come from, to follow "The stamps are"
        self.missing: List[str] = []  # what a list of frames has, and the folders lack
        self._cameras, self._files = cameras, [sorted(image_files(one)) for one in cameras]
        left, right = (
            {} if rate else self._own_stamps(camera, files)
            for camera, files in zip(cameras, self._files)
        )
        if left and right:
            self.sides = [left, _snapped(right, sorted(left), tolerance)]
        else:
            self.sides = self._by_name(rate)

    def unpaired(self) -> List[Path]:
        left, right = self.sides
        paired = {side[stamp] for side in self.sides for stamp in left.keys() & right.keys()}
        return [file for files in self._files for file in files if file not in paired]

    def _own_stamps(self, camera: Path, files: Sequence[Path]) -> Dict[int, Path]:
        table = camera / "data.csv"
        listed, stamps = listed_files(table), stamps_in_names(files)
        absent = sorted(listed.keys() - {file.name for file in files})
        if absent:
            self.missing.append(f"{table} lists {len(absent)} missing files, such as {absent[0]}")
        self.timing = "those in the files' names" if stamps else f"those in {table.name}"
        stamps = stamps or {
            file: listed_stamp(listed[file.name], table) for file in files if file.name in listed
        }
        # Of two files with one stamp the original stays, as a copy's name is longer.
        return {stamps[file]: file for file in sorted(stamps, key=lambda file: -len(file.name))}

    def _by_name(self, rate: Optional[float]) -> List[Dict[int, Path]]:
        left, right = map(_named, self._cameras, self._files)
        if not left.keys() & right.keys():
            one, other = (side[min(side)] for side in (left, right))
            raise InputError(
                f"no left and right files have the same name or number (the first are {one} and "
                f"{other}): give each pair one number"
            )
        names, camera = sorted({*left, *right}), self._cameras[0]
        lists = (
            camera / "timestamps.txt",
            *(camera.parent / f"{n}.txt" for n in ("times", "timestamps")),
        )
        path = next((path for path in lists if path.exists()), None)
        if path and not rate:
            self.timing, stamps = f"those in {path}", self._listed_times(names, path)
        else:
            self.timing = f"made up, at {rate or _USUAL_RATE:g} frames a second (--frame-rate)"
            period = 1e9 / (rate or _USUAL_RATE)
            stamps = {name: _FIRST_STAMP + round(n * period) for n, name in enumerate(names)}
            if not 1 <= period < (LATEST_STAMP - _FIRST_STAMP) / len(names):
                raise InputError(f"--frame-rate is {rate:g}: give the camera's frames a second")
        return [{stamps[n]: side[n] for n in side if n in stamps} for side in (left, right)]

    def _listed_times(self, names: Sequence[Name], path: Path) -> Dict[Name, int]:
        """By a file's number, so that a gap shifts nothing; or else in order."""
        times = frame_times(path)
        numbers = {name: name[-2] for name in names if len(name) > 1}
        is_numbered = 2 * len(set(numbers.values())) > len(names)
        if not is_numbered or max(numbers.values()) >= len(times):
            if len(names) != len(times):
                raise InputError(
                    f"{path} has {len(times)} times for {len(names)} frames: give it a line for "
                    "each, or give --frame-rate to do without it"
                )
            return dict(zip(names, times))
        lacking = len(times) - len(set(numbers.values()))
        if lacking:
            self.missing.append(f"{path} lists {lacking} frames that have no files")
        # Of two names with one number the original stays, as a copy's is longer.
        by_number = {numbers[name]: name for name in sorted(numbers, key=lambda n: -len(str(n)))}
        return {name: times[number] for number, name in by_number.items()}


def _named(camera: Path, files: Sequence[Path]) -> Dict[Name, Path]:
    """By what is left of each name without its side."""
    own_name = re.compile(
        rf"{re.escape(camera.name.lower())}(?=\D+\d)|(?<=\d\D){re.escape(camera.name.lower())}"
    )
    named: Dict[Name, Path] = {}
    for file in files:
        parts = re.split(r"(\d+)", _SIDE_WORD.sub("", own_name.sub("", file.stem.lower())))
        name = tuple(int(one) if n % 2 else one.strip("_-. ") for n, one in enumerate(parts))
        if named.setdefault(name, file) != file:
            raise InputError(f"{named[name]} and {file} are the same frame: remove one of them")
    return named


def _snapped(right: Mapping[int, Path], lefts: Sequence[int], tolerance: int) -> Dict[int, Path]:
    """Each takes the nearest left stamp, if that is within the tolerance and half a frame."""
    tolerance = min([tolerance, *((b - a - 1) // 2 for a, b in zip(lefts, lefts[1:]))])
    snapped: Dict[int, Path] = {}
    for stamp, file in sorted(right.items()):
        place = min(bisect.bisect_left(lefts, stamp - tolerance), len(lefts) - 1)
        is_free = lefts[place] not in snapped and lefts[place] not in right
        snapped[lefts[place] if is_free and abs(lefts[place] - stamp) <= tolerance else stamp] = (
            file
        )
    return snapped
