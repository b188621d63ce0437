"""YAML as ROS, OpenCV and editors write it."""

import json
import re
from pathlib import Path
from typing import Any, Iterator

from ..errors import InputError
from .small_files import MEGABYTE, read_small

MAX_TEXT_BYTES = MEGABYTE  # PyYAML takes seconds for that
_QUOTED = 60  # characters of a bad line
_CHECK = "check the indentation, colons and brackets there"
# PyYAML lets these out for a tag or a date that does not fit its value, and for deep nesting.
_BAD_VALUE = (TypeError, ValueError, LookupError, AttributeError, OverflowError, RecursionError)
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Without the no-break spaces and code fences that come along from a web page."""
    content = read_small(path, max_bytes)
    text = content.decode(json.detect_encoding(content), "replace").replace("\xa0", " ")
    return "\n".join("" if line.startswith("```") else line for line in text.splitlines())


def yaml_documents(text: str, path: Path) -> Iterator[Any]:
    """Each document in `text`, which came from `path`. It is parsed only as far as is asked."""
    import yaml  # here, so that `bench` runs without it

    class Loader(yaml.SafeLoader):
        """Like ROS's, it takes 5e-2 for a number, and joins the mappings of a repeated key."""

        room = 2 * max(len(text), MAX_TEXT_BYTES)

        def construct_document(self, node: Any) -> Any:
            self.room -= _expanded_size(node, self.room)
            if self.room < 0:
                raise InputError(
                    f"{path} grows to megabytes through its YAML aliases: write the values out"
                )
            return super().construct_document(node)

    Loader.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, None)
    Loader.add_constructor("tag:yaml.org,2002:map", _mapping)
    try:
        yield from yaml.load_all(text.expandtabs(), Loader)
    except yaml.MarkedYAMLError as error:
        # A bracket or a quotation that is left open shows only later.
        left_open = "flow" in str(error.context) or "scanning" in str(error.context)
        mark = error.context_mark if left_open and error.context_mark else error.problem_mark
        number = mark.line if mark else 0
        line = (text + "\n").split("\n")[number].strip()[:_QUOTED]
        fix = "indent with spaces, not tabs" if "\t" in text else _CHECK
        raise InputError(
            f"{path} is not valid YAML at line {number + 1}, {line!r}: {fix}"
        ) from error
    except InputError:
        raise
    except (yaml.YAMLError, *_BAD_VALUE) as error:
        raise InputError(f"{path} is not YAML text: check that it is the right file") from error


def _expanded_size(root: Any, most: int) -> int:
    """Characters with every alias written out. It stops past `most`, as an alias may loop."""
    size, waiting = 0, [root]
    while waiting and size <= most:
        node = waiting.pop()
        size += len(node.value)
        if node.id == "sequence":
            waiting += node.value
        elif node.id == "mapping":
            waiting += [part for pair in node.value for part in pair]
    return size


def _mapping(loader: Any, node: Any) -> Any:
    loader.flatten_mapping(node)  # for `<<`
    mapping: Any = {}
    for key, value in loader.construct_pairs(node, deep=True):
        mapping[key] = _joined(mapping.get(key), value)
    return mapping


def _joined(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return {**earlier, **{key: _joined(earlier.get(key), value) for key, value in later.items()}}
