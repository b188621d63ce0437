"""The times of a folder's images, in nanoseconds: from their names, or from a list beside them."""

import calendar
import re
import time
from decimal import Decimal
from pathlib import Path
from typing import Dict, List, Optional, Sequence

from ...errors import InputError
from ...formats.small_files import MEGABYTE
from ...formats.yaml_text import read_text
from .layout import SUFFIXES

_MAX_LIST_BYTES = 64 * MEGABYTE
_SECOND = 10**9
_EARLIEST_DATE, LATEST_STAMP = 10**9 * _SECOND, 2**31 * _SECOND  # 2001, and where ROS's time ends
_LONG_NUMBER = re.compile(r"\d{10,}(?:\.\d+)?")
_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(\.\d+)?")
_CELL = re.compile(r'"[^"]*"|[^,;\t]+')
_QUOTED = 60  # characters of a bad line
_FIX = "correct it, or give --frame-rate to do without the file"


def stamps_in_names(files: Sequence[Path]) -> Dict[Path, int]:
    """Empty unless most are named by distinct times since 1970, in seconds or a smaller unit."""
    stamps = {}
    for file in files:
        found = _LONG_NUMBER.search(file.stem)
        stamp = found and _since_1970(Decimal(found[0]))
        if stamp:
            stamps[file] = stamp
    return stamps if 2 * len(set(stamps.values())) > len(files) else {}


def listed_files(path: Path) -> Dict[str, str]:
    """EuRoC's data.csv: each file's name, and its stamp as written."""
    lines = read_text(path, _MAX_LIST_BYTES).splitlines() if path.exists() else []
    listed = {}
    for line in lines:
        cells = [cell.strip(" \"'") for cell in _CELL.findall(line)]
        name = next((cell for cell in cells if Path(cell).suffix.lower() in SUFFIXES), None)
        if name and not line.startswith("#"):
            listed[Path(name).name] = next((cell for cell in cells if cell != name), "")
    return listed


def listed_stamp(text: str, path: Path) -> int:
    if not (text.isdecimal() and len(text) < 20 and int(text) < LATEST_STAMP):
        raise InputError(f"{path} has the stamp {text[:_QUOTED]!r}, not whole nanoseconds: {_FIX}")
    return int(text)


def frame_times(path: Path) -> List[int]:
    """KITTI's times.txt and timestamps.txt: a line for each frame, with seconds or a date."""
    stamps: List[int] = []
    for number, line in enumerate(read_text(path, _MAX_LIST_BYTES).splitlines(), 1):
        text = line.partition("#")[0].strip()
        if not text:
            continue
        stamp = _stamp(text)
        if stamp is None or not 0 <= stamp < LATEST_STAMP:
            problem = "is neither seconds nor a date such as 2011-09-26 13:02:25.9"
        elif stamps and stamp <= stamps[-1]:
            problem = "is not later than the one before"
        else:
            stamps.append(stamp)
            continue
        raise InputError(f"line {number} of {path}, {text[:_QUOTED]!r}, {problem}: {_FIX}")
    return stamps


def _stamp(text: str) -> Optional[int]:
    if _NUMBER.fullmatch(text):
        return _since_1970(Decimal(text)) or int(Decimal(text) * _SECOND)
    date = _DATE.fullmatch(text)
    if not date:
        return None
    try:
        seconds = calendar.timegm(time.strptime(f"{date[1]} {date[2]}", "%Y-%m-%d %H:%M:%S"))
    except ValueError:
        return None
    return seconds * _SECOND + int(Decimal(date[3] or 0) * _SECOND)


def _since_1970(number: Decimal) -> Optional[int]:
    """Only one unit makes a date of our time of it."""
    candidates = (number * unit for unit in (1, 10**3, 10**6, _SECOND))
    return next((int(one) for one in candidates if _EARLIEST_DATE <= one < LATEST_STAMP), None)
