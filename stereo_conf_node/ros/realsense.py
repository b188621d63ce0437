"""Where each version of realsense-ros publishes."""

import re
from pathlib import Path
from typing import Mapping, Tuple

Version = Tuple[int, ...]
DEFAULT_NAME = "camera"
_FIRST_WITH_NODE_NAME = (4, 55)


def driver_version(environment: Mapping[str, str]) -> Version:
    """Of the installed driver; empty without one."""
    for prefix in filter(None, environment.get("AMENT_PREFIX_PATH", "").split(":")):
        manifest = Path(prefix, "share", "realsense2_camera", "package.xml")
        if manifest.exists():
            found = re.search(r"<version>\s*([\d.]+)", manifest.read_text("utf-8"))
            return tuple(map(int, found.group(1).split("."))) if found else ()
    return ()


def topic_prefix(version: Version, name: str = DEFAULT_NAME) -> str:
    """Of a driver with that name and namespace. Without a version, the current layout."""
    return f"/{name}" if version and version < _FIRST_WITH_NODE_NAME else f"/{name}/{name}"
