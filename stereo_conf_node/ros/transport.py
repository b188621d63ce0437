"""DDS settings. They are read from the environment when rclpy starts."""

import os
from pathlib import Path
from typing import Dict, List, Mapping, Tuple

PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_USERS_FILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")


def large_message_settings(environment: Mapping[str, str] = os.environ) -> Dict[str, str]:
    """The variable that lets large messages reach best-effort subscribers. A user's own wins."""
    chosen = any(map(environment.get, (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")))
    if chosen or any(map(os.path.exists, _USERS_FILES)):
        return {}
    distro = distribution(environment)
    local = any(environment.get(name) == value for name, value in _localhost_switches(distro))
    profile = "large_messages_localhost.xml" if local else "large_messages.xml"
    return {PROFILE_VARIABLES[distro <= "jazzy"]: str(Path(__file__).with_name(profile))}


def private_loopback_settings() -> Dict[str, str]:
    """Keeps a demo or a test on this machine, in a domain of its own."""
    switch = _localhost_switches(distribution(os.environ))[0]
    return dict([switch], ROS_DOMAIN_ID=str(50 + os.getpid() % 50), ROS_STATIC_PEERS="")


def distribution(environment: Mapping[str, str]) -> str:
    """Names sort by age. PyPI's builds set no ROS_DISTRO, so their version tells."""
    if environment.get("ROS_DISTRO"):
        return environment["ROS_DISTRO"]
    from importlib.metadata import distributions

    is_jazzy = any(found.version.startswith("7.") for found in distributions(name="ros-rclpy"))
    return "jazzy" if is_jazzy else "kilted"


def _localhost_switches(distro: str) -> List[Tuple[str, str]]:
    """The settings that keep this distribution on localhost, the preferred one first."""
    new = [("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")] if distro >= "iron" else []
    return new + ([("ROS_LOCALHOST_ONLY", "1")] if distro <= "jazzy" else [])
