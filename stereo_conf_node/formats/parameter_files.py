"""ROS 2 parameter files, read by ROS's rules for node names."""

import re
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Optional

from ..errors import InputError
from .small_files import read_small
from .yaml_text import MAX_TEXT_BYTES, read_text, yaml_documents

OWNED_BY_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides")
NODE_NAME = "stereo_conf_node"
_WILDCARDS = {"*": "/[^/]+", "**": "(/[^/]+)*"}


class Section(NamedTuple):
    node: str  # a full name, perhaps with wildcards
    values: Dict[str, Any]

    def applies_to(self, node: str) -> bool:
        parts = self.node.strip("/").split("/")
        pattern = "".join(_WILDCARDS.get(part, f"/{re.escape(part)}") for part in parts)
        return bool(re.fullmatch(pattern, node))


def full_name(*parts: str) -> str:
    return "/" + "/".join(re.findall("[^/]+", "/".join(parts)))


def read_parameter_file(
    path: Path, node: Optional[str] = None, note: Callable[[str], None] = lambda _: None
) -> Dict[str, Any]:
    """What the file gives to the node of that full name. As in ROS, a later section wins."""
    documents = yaml_documents(read_text(path), path)
    sections = [section for document in documents for section in _sections(document, "/")]
    if not sections:
        raise InputError(f"{path} has no ros__parameters: put the values under `/**:` and that key")
    node = node or _only_node(sections, path)
    ours = [section for section in sections if section.applies_to(node)]
    if not ours:
        raise _choose_error(sections, f"{path} has no parameters for {node}, only")
    others = [section for section in sections if section not in ours]
    if others:
        note(f"Taking the parameters for {node}, and not those for {_names(others)}; see --node.")
    return {
        name: value
        for section in ours
        for name, value in section.values.items()
        if not str(name).startswith(OWNED_BY_ROS)
    }


def check_sizes(ros_arguments: List[str]) -> None:
    """ROS reads the node's parameter files itself, however large they are."""
    for flag, file in zip(ros_arguments, ros_arguments[1:]):
        if flag == "--params-file":
            read_small(Path(file), MAX_TEXT_BYTES)


def _only_node(sections: List[Section], path: Path) -> str:
    """With no namespace given: the root's node, or the only one that the file can mean."""
    root = full_name(NODE_NAME)
    ours = [section for section in sections if section.node.endswith((root, "*"))]
    names = {section.node for section in ours}
    if root in names or all(section.applies_to(root) for section in ours):
        return root
    if len(names) > 1:
        raise _choose_error(ours, f"{path} has parameters")
    return names.pop()


def _choose_error(sections: List[Section], start: str) -> InputError:
    return InputError(f"{start} for {_names(sections)}: give your node's full name with --node")


def _names(sections: List[Section]) -> str:
    return ", ".join(sorted({section.node for section in sections}))


def _sections(document: Any, node: str) -> Iterator[Section]:
    for key, value in document.items() if isinstance(document, dict) else ():
        if key == "ros__parameters" and isinstance(value, dict):
            yield Section(node, value)
        else:
            yield from _sections(value, full_name(node, str(key)))
