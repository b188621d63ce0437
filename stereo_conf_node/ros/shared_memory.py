"""What Fast DDS keeps in /dev/shm: a segment for each program, from which that program sends."""

import contextlib
import os
import re
import shutil
from pathlib import Path
from typing import List, NamedTuple

FOLDER = Path("/dev/shm")
_SEGMENT_NAME = re.compile(r"fast(rtps|dds)_[0-9a-f]{16}")
_LOCK_SUFFIX = "_el"


class Segment(NamedTuple):
    size: int  # bytes
    owner: int  # a user's id


def free_bytes(folder: Path = FOLDER) -> int:
    return shutil.disk_usage(str(folder)).free if folder.is_dir() else 0


def segments(folder: Path = FOLDER) -> List[Segment]:
    found = []
    for path in folder.glob("fast*"):
        if _SEGMENT_NAME.fullmatch(path.name):
            with contextlib.suppress(FileNotFoundError):  # its program has just ended
                status = path.stat()
                found.append(Segment(status.st_size, status.st_uid))
    return found


def own_segment_bytes() -> int:
    """0 if this process has none. It maps others' segments too, but locks only its own."""
    for descriptor in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            lock = os.readlink(str(descriptor))
            segment = Path(lock[: -len(_LOCK_SUFFIX)])
            if lock.endswith(_LOCK_SUFFIX) and _SEGMENT_NAME.fullmatch(segment.name):
                return segment.stat().st_size
    return 0


def other_users_problem(folder: Path = FOLDER) -> str:
    """Fast DDS lets only their owner write to its files, and then loses messages in silence."""
    others = sorted({segment.owner for segment in segments(folder)} - {os.geteuid()})
    if not others:
        return ""
    return (
        f"user {others[0]} runs ROS programs here and this is user {os.geteuid()}, and Fast DDS's "
        "shared memory does not pass between users: run all as one user "
        f"(docker run --user {others[0]} --group-add video)"
    )
