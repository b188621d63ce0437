import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.pairs import ROOT

from stereo_conf_node.ros import shared_memory
from stereo_conf_node.ros.losses import Losses
from stereo_conf_node.ros.transport import distribution, large_message_settings
from stereo_conf_node.stream.stalls import Stalls

OLD, NEW = {"ROS_LOCALHOST_ONLY": "1"}, {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
FAST_DDS, CYCLONE = "rmw_fastrtps_cpp", "rmw_cyclonedds_cpp"
CLOUD, SMALL = 6_300_000, 160_000  # bytes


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
    mine = {"ROS_DISTRO": "humble", "FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}
    assert large_message_settings(mine) == {}
    for distro, is_read in ("humble", False), ("jazzy", False), ("kilted", True):
        newer = {"ROS_DISTRO": distro, "FASTDDS_DEFAULT_PROFILES_FILE": "mine.xml"}
        assert bool(large_message_settings(newer)) != is_read
    monkeypatch.chdir(tmp_path)
    (tmp_path / "DEFAULT_FASTDDS_PROFILES.xml").touch()
    assert large_message_settings({"ROS_DISTRO": "kilted"}) == {}
    assert large_message_settings({"ROS_DISTRO": "humble"})


def test_cyclone_gets_a_profile_of_its_own_where_it_can_read_one():
    humble = {"ROS_DISTRO": "humble", "RMW_IMPLEMENTATION": CYCLONE}
    file = large_message_settings(humble)["CYCLONEDDS_URI"].replace("file://", "")
    assert ElementTree.parse(file).getroot().tag.endswith("CycloneDDS")
    assert large_message_settings(dict(humble, CYCLONEDDS_URI="mine.xml")) == {}
    assert large_message_settings(dict(humble, ROS_DISTRO="foxy")) == {}


@pytest.mark.parametrize("switch", [{}, OLD])
@pytest.mark.parametrize(("free", "segment"), [(999, 32), (63, 21), (0, 1)])
def test_the_segment_leaves_room_for_others(monkeypatch, switch, free, segment):
    monkeypatch.setattr(shared_memory, "free_bytes", lambda: free << 20)
    (file,) = large_message_settings({"ROS_DISTRO": "humble", **switch}).values()
    size = re.search(r"<segment_size>(\d+)<", Path(file).read_text()).group(1)
    assert int(size) == segment << 20


def test_another_users_segments_are_named(tmp_path, monkeypatch):
    (tmp_path / "fastrtps_port7411").touch()
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert shared_memory.other_users_problem(tmp_path) == ""
    (tmp_path / "fastrtps_0123456789abcdef").touch()
    assert f"--user {os.getuid()}" in shared_memory.other_users_problem(tmp_path)
    monkeypatch.undo()
    assert shared_memory.other_users_problem(tmp_path) == ""


def write_proc(folder, unsent=0, unreceived=0):
    (folder / "sys/net/core").mkdir(parents=True, exist_ok=True)
    (folder / "sys/net/core/rmem_max").write_text("212992\n")
    (folder / "net").mkdir(exist_ok=True)
    (folder / "net/snmp").write_text(
        f"Udp: InErrors RcvbufErrors SndbufErrors\nUdp: 7 {unreceived} {unsent}\n"
        "UdpLite: InErrors RcvbufErrors SndbufErrors\nUdpLite: 0 0 0\n"
    )
    return folder


@pytest.mark.parametrize(
    ("middleware", "segment", "advice"),
    [
        (FAST_DDS, 550_000, "the shared-memory segment is 0.6 MB"),
        (FAST_DDS, 0, "the node has no shared memory"),
        (CYCLONE, 0, "CYCLONEDDS_URI"),
    ],
)
def test_an_output_that_cannot_fit_is_named(tmp_path, middleware, segment, advice):
    losses = Losses(middleware, segment, write_proc(tmp_path))
    problem = losses.too_large("points2", CLOUD)
    assert problem.startswith("points2 is 6.3 MB") and advice in problem
    assert losses.too_large("points2", SMALL) == ""
    assert Losses("rmw_zenoh_cpp", 0, tmp_path).too_large("points2", CLOUD) == ""


def test_the_kernels_udp_losses_are_ours_only_if_they_come_with_every_frame(tmp_path):
    losses, sizes = Losses(CYCLONE, 0, write_proc(tmp_path, 500, 500)), {"a": SMALL, "b": CLOUD}
    write_proc(tmp_path, 505, 505)
    assert losses.since_last_call(sizes, 30) == []
    write_proc(tmp_path, 900, 900)
    sending, receiving = losses.since_last_call(sizes, 30)
    assert "cannot carry b, at 6.3 MB" in sending and "a subscriber loses b" in receiving
    write_proc(tmp_path, 2000, 2000)
    assert losses.since_last_call({}, 30) == []


def published(stalls, topics, cloud_seconds, start):
    """How often each topic goes out in two seconds at 30 Hz."""
    counts = dict.fromkeys(topics, 0)
    for now in (start + number / 30 for number in range(60)):
        for topic in stalls.due(topics, now):
            size, seconds = (CLOUD, cloud_seconds) if topic == "cloud" else (SMALL, 0.001)
            stalls.note(topic, size, seconds, now + seconds)
            counts[topic] += 1
    return list(counts.values())


def test_a_stalled_output_gives_way_until_it_recovers():
    stalls, both = Stalls(), ["small", "cloud"]
    assert published(stalls, both, 0.008, start=0) == [60, 60] and not stalls.problems()
    assert published(stalls, both, 0.035, start=2) == [60, 12]
    assert "a subscriber of cloud" in stalls.problems()[0]
    assert published(stalls, ["cloud"], 0.035, start=4) == [60]  # nobody would gain
    assert published(stalls, both, 0.002, start=7) == [60, 60] and not stalls.problems()
    published(stalls, both, 0.035, start=9)
    assert published(stalls, ["small"], 0, start=11) == [60] and not stalls.problems()


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("crashed", "transport: a subscriber of points2 has frozen, crashed"),
        ("slow link", "transport: the network cannot carry points2"),
        ("small /dev/shm", ""),
    ],
)
def test_a_bad_neighbour_is_named_and_starves_nobody(ros_environment, monkeypatch, case, cause):
    """At a pace that a busy machine can keep. The benchmark goes at the camera's."""
    import neighbours

    if not all(map(shutil.which, ["unshare", "ip", "tc"])) or subprocess.call(
        [*neighbours.PRIVATE, "true"]
    ):
        pytest.skip("needs unshare, ip, tc and the right to make namespaces")
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    found = neighbours.run_privately(case, seconds=4.5 if case == "crashed" else 2, rate=8)
    assert found["delivered_%"] >= 95
    if cause and distribution(os.environ) < "jazzy":
        return  # Fast DDS 2.9 was seen not to have these two faults, which leaves nothing to name
    assert any(message.startswith(cause) for message in found["diagnostics"])
