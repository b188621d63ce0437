"""The one way in for calibration, parameter and model files, which are never large."""

import os
import stat
from pathlib import Path
from typing import Union

from ..errors import InputError, in_a_line

MEGABYTE = 1_000_000


def user_path(name: Union[str, Path]) -> Path:
    return Path(os.path.expanduser(name))  # Path.expanduser raises for an unknown user


def read_small(path: Path, max_bytes: int) -> bytes:
    try:
        # A pipe or a device may never answer, or never end.
        status = path.stat()
        is_file, content = stat.S_ISREG(status.st_mode), b""
        if is_file and status.st_size <= max_bytes:
            content = path.read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or in_a_line(error)
        raise InputError(f"cannot read {path}: {cause}") from error
    if not is_file:
        raise InputError(f"{path} is a folder, a pipe or a device: give an ordinary file")
    if status.st_size > max_bytes:
        raise InputError(
            f"{path} is larger than the limit of {max_bytes / MEGABYTE:g} MB: "
            "check that it is the right file"
        )
    return content
