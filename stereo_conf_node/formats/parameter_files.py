"""ROS 2 parameter files."""

from pathlib import Path
from typing import Any, Dict, Iterator, Tuple

from ..errors import InputError
from .yaml_text import parse_yaml, read_text

OWNED_BY_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides")


def read_parameter_file(path: Path) -> Dict[str, Any]:
    """The values that a ROS 2 parameter file gives to this node, or to its only node."""
    sections = dict(_sections(parse_yaml(read_text(path), path), ""))
    ours = [name for name in sections if name.endswith(("*", "/stereo_conf_node"))]
    if not ours and len(sections) != 1:
        raise InputError(f"{path} has no ros__parameters under /** or stereo_conf_node")
    return {
        name: value
        for section in sorted(ours or sections, key=lambda name: not name.endswith("*"))
        for name, value in sections[section].items()
        if not str(name).startswith(OWNED_BY_ROS)
    }


def _sections(document: Any, node: str) -> Iterator[Tuple[str, Dict[str, Any]]]:
    for key, value in document.items() if isinstance(document, dict) else ():
        if key == "ros__parameters" and isinstance(value, dict):
            yield node, value
        else:
            yield from _sections(value, f"{node}/{key}")
