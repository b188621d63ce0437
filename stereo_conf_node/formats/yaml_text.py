"""YAML as ROS, OpenCV and editors write it."""

import json
from pathlib import Path
from typing import Any

from ..errors import InputError
from .files import read_bytes

_QUOTED = 60  # characters of a bad line


def read_text(path: Path) -> str:
    content = read_bytes(path)
    return "\n".join(content.decode(json.detect_encoding(content), "replace").splitlines())


def parse_yaml(text: str, path: Path) -> Any:
    """The first document in `text`, which came from `path`."""
    import yaml  # here, so that `bench` runs without it

    try:
        return next(yaml.safe_load_all(text.expandtabs()), None)
    except yaml.MarkedYAMLError as error:
        # A bracket or a quotation that is left open shows only later.
        left_open = "flow" in str(error.context) or "scanning" in str(error.context)
        mark = error.context_mark if left_open else error.problem_mark
        number = mark.line if mark else 0
        line = (text + "\n").split("\n")[number].strip()[:_QUOTED]
        raise InputError(
            f"{path} is not valid YAML at line {number + 1}, {line!r}: "
            "check the indentation, colons and brackets there"
        ) from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not YAML text: check that it is the right file") from error
