"""DDS settings. They are read from the environment when rclpy starts."""

import atexit
import os
import tempfile
from pathlib import Path
from typing import Dict, Mapping

from . import shared_memory

PROFILE = Path(__file__).with_name("large_messages.xml")
LOCALHOST_PROFILE = Path(__file__).with_name("large_messages_localhost.xml")
CYCLONE_PROFILE = Path(__file__).with_name("large_messages_cyclone.xml")
SEGMENT_BYTES = 32 << 20  # as in the profiles
_SMALLEST_SEGMENT = 1 << 20
_SHARE_OF_FREE_MEMORY = 1 / 3  # which leaves room for the camera, and for another node

_VARIABLE, _VARIABLE_TO_JAZZY = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
_TRANSPORTS_VARIABLE = "FASTDDS_BUILTIN_TRANSPORTS"


def large_message_settings(environment: Mapping[str, str] = os.environ) -> Dict[str, str]:
    """The variable that lets large messages reach best-effort subscribers. A user's own wins."""
    distro = distribution(environment)
    if "cyclonedds" in environment.get("RMW_IMPLEMENTATION", ""):
        # Older releases do not know the profile's settings, and would refuse to start.
        if environment.get("CYCLONEDDS_URI") or distro < "humble":
            return {}
        return {"CYCLONEDDS_URI": f"file://{CYCLONE_PROFILE}"}
    if _has_own_profile(environment, distro):
        return {}
    switches = _localhost_switches(distro)
    local = any(environment.get(name) == value for name, value in switches.items())
    return {profile_variable(distro): _fitted(LOCALHOST_PROFILE if local else PROFILE)}


def profile_variable(distro: str) -> str:
    return _VARIABLE_TO_JAZZY if distro <= "jazzy" else _VARIABLE


def private_loopback_settings() -> Dict[str, str]:
    """Keeps a demo or a test on this machine, in a domain of its own."""
    name, value = next(iter(_localhost_switches(distribution(os.environ)).items()))
    return {name: value, "ROS_DOMAIN_ID": str(50 + os.getpid() % 50), "ROS_STATIC_PEERS": ""}


def distribution(environment: Mapping[str, str]) -> str:
    """Names sort by age. PyPI's builds set no ROS_DISTRO, so their version tells."""
    if environment.get("ROS_DISTRO"):
        return environment["ROS_DISTRO"]
    from importlib.metadata import distributions

    is_jazzy = any(found.version.startswith("7.") for found in distributions(name="ros-rclpy"))
    return "jazzy" if is_jazzy else "kilted"


def _has_own_profile(environment: Mapping[str, str], distro: str) -> bool:
    """Only under a name that this distribution's Fast DDS reads. Version 3 came with Kilted."""
    variables, file = [_VARIABLE_TO_JAZZY], "DEFAULT_FASTRTPS_PROFILES.xml"
    if distro >= "humble":
        variables.append(_TRANSPORTS_VARIABLE)
    if distro > "jazzy":
        variables.append(_VARIABLE)
        file = "DEFAULT_FASTDDS_PROFILES.xml"
    return any(map(environment.get, variables)) or os.path.exists(file)


def _localhost_switches(distro: str) -> Dict[str, str]:
    """The settings that keep this distribution on localhost, the preferred one first."""
    switches = {}
    if distro >= "iron":
        switches["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if distro <= "jazzy":
        switches["ROS_LOCALHOST_ONLY"] = "1"
    return switches


def _fitted(profile: Path) -> str:
    """A program whose segment does not fit in /dev/shm gets none, so ask for less in time."""
    size = max(int(_SHARE_OF_FREE_MEMORY * shared_memory.free_bytes()), _SMALLEST_SEGMENT)
    if size >= SEGMENT_BYTES:
        return str(profile)
    try:
        descriptor, path = tempfile.mkstemp(".xml", "stereo_conf_node_")
    except OSError:  # a read-only container
        return str(profile)
    atexit.register(os.remove, path)
    with open(descriptor, "w") as file:
        file.write(profile.read_text().replace(str(SEGMENT_BYTES), str(size)))
    return path
