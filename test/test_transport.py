from pathlib import Path

import pytest

from stereo_conf_node.ros.transport import large_message_settings

OLD, NEW = {"ROS_LOCALHOST_ONLY": "1"}, {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}


@pytest.mark.parametrize(
    ("distro", "switch", "variable", "opens_the_network"),
    [
        ("humble", {}, "FASTRTPS", True),
        ("humble", OLD, "FASTRTPS", False),
        ("humble", NEW, "FASTRTPS", True),
        ("jazzy", OLD, "FASTRTPS", False),
        ("jazzy", NEW, "FASTRTPS", False),
        ("kilted", NEW, "FASTDDS", False),
    ],
)
def test_the_profile_honours_localhost_only(distro, switch, variable, opens_the_network):
    ((name, file),) = large_message_settings({"ROS_DISTRO": distro, **switch}).items()
    assert name == f"{variable}_DEFAULT_PROFILES_FILE"
    assert ("UDPv4" in Path(file).read_text()) == opens_the_network


def test_a_users_profile_wins(tmp_path, monkeypatch):
    assert large_message_settings({"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}) == {}
    monkeypatch.chdir(tmp_path)
    (tmp_path / "DEFAULT_FASTDDS_PROFILES.xml").touch()
    assert large_message_settings({"ROS_DISTRO": "kilted"}) == {}
