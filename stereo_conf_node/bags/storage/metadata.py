"""A ROS 2 bag's metadata.yaml, and the QoS profiles in it."""

import functools
import json
import os
from pathlib import Path
from typing import Any, Dict, List, Mapping, NamedTuple, Optional

import yaml

from ...errors import InputError
from ...formats.small_files import MEGABYTE
from ...formats.yaml_text import read_text, yaml_documents
from .records import Channel

NAME = "metadata.yaml"
VERSION = 8  # the newest whose QoS Humble can parse
_MAX_BYTES = 8 * MEGABYTE  # a recording may list thousands of parts
_ROOT = "rosbag2_bagfile_information"
# Version 9 names each policy's value. Humble needs its number, which is its place here.
_POLICIES = {
    "history": ("system_default", "keep_last", "keep_all", "unknown"),
    "reliability": ("system_default", "reliable", "best_effort", "unknown"),
    "durability": ("system_default", "transient_local", "volatile", "unknown"),
    "liveliness": ("system_default", "automatic", "manual_by_node", "manual_by_topic", "unknown"),
}
_FOREVER = {"sec": 2**31 - 1, "nsec": 2**32 - 1}
_LATCHED = {
    "history": "unknown",
    "depth": 0,
    "reliability": "reliable",
    "durability": "transient_local",
    "liveliness": "automatic",
    "avoid_ros_namespace_conventions": False,
    **{name: dict(_FOREVER) for name in ("deadline", "lifespan", "liveliness_lease_duration")},
}


class Metadata(NamedTuple):
    files: List[str]
    counts: Dict[Channel, int]


def read_metadata(path: Path) -> Optional[Metadata]:
    """None where it is missing or damaged."""
    try:
        fields = next(yaml_documents(read_text(path, _MAX_BYTES), path))[_ROOT]
        counts = {
            _channel(entry["topic_metadata"]): int(entry["message_count"])
            for entry in fields["topics_with_message_count"]
        }
        return Metadata([Path(file).name for file in fields["relative_file_paths"]], counts)
    except (InputError, StopIteration, KeyError, TypeError, ValueError):
        return None


def describe(file: Path, storage: str, counts: Mapping[Channel, int], start: int, end: int) -> Any:
    """The fields for a bag of one file."""

    def extent() -> Dict[str, Any]:  # anew each time, or YAML would use an alias
        return {
            "duration": {"nanoseconds": end - start},
            "starting_time": {"nanoseconds_since_epoch": start},
            "message_count": sum(counts.values()),
        }

    return {
        "version": VERSION,
        "storage_identifier": storage,
        **extent(),
        "topics_with_message_count": [
            {"topic_metadata": _topic_fields(channel), "message_count": count}
            for channel, count in counts.items()
        ],
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [file.name],
        "files": [{"path": file.name, **extent()}],
        "custom_data": None,
        "ros_distro": "stereo_conf_node",
    }


def as_yaml(fields: Any) -> str:
    return yaml.safe_dump(fields, sort_keys=False)


def write_metadata(folder: Path, fields: Any) -> None:
    """Whole or not at all."""
    unfinished = folder / f"{NAME}.tmp"
    unfinished.write_text(as_yaml({_ROOT: fields}), "utf-8")
    unfinished.replace(folder / NAME)


def update_metadata(folder: Path, fields: Any) -> None:
    """Quick enough to follow every write: in place, as a rename waits for the disk, and as JSON."""
    text = json.dumps({_ROOT: fields}, ensure_ascii=False).encode()
    with open(os.open(folder / NAME, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
        file.write(text.ljust(os.fstat(file.fileno()).st_size))


@functools.lru_cache(maxsize=None)
def humbles_qos(text: str) -> str:
    """Any version's profiles as version 8 has them; none if they cannot be read."""
    try:
        profiles = [_numbered(profile) for profile in yaml.safe_load(text) or ()]
    except (yaml.YAMLError, KeyError, TypeError):
        return ""
    return as_yaml(profiles).strip() if profiles else ""


def _numbered(profile: Dict[str, Any]) -> Dict[str, Any]:
    numbers = {
        policy: names.index(profile[policy] if profile[policy] in names else "unknown")
        for policy, names in _POLICIES.items()
        if isinstance(profile[policy], str)
    }
    return {**profile, **numbers}


def _channel(fields: Any) -> Channel:
    qos = fields.get("offered_qos_profiles") or ""
    return Channel(
        str(fields["name"]),
        str(fields["type"]),
        fields["serialization_format"],
        qos if isinstance(qos, str) else as_yaml(qos),
        fields.get("type_description_hash") or "",
    )


def _topic_fields(channel: Channel) -> Dict[str, str]:
    return {
        "name": channel.topic,
        "type": channel.type_name,
        "serialization_format": channel.serialization,
        "offered_qos_profiles": channel.qos,
        "type_description_hash": channel.type_hash,
    }


LATCHED = humbles_qos(as_yaml([_LATCHED]))
