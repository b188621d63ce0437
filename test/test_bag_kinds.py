"""Healthy recordings, as different recorders write them."""

import collections
import contextlib
import sqlite3
import tarfile

import numpy as np
import pytest
import yaml
from support import pairs

pytest.importorskip("rosbags")
import zstandard
from mcap.reader import make_reader
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore
from support.bags import (
    PAIRS,
    PERIOD,
    as_mcap,
    assert_right_clouds,
    camera_messages,
    converted,
    frames,
    intact,
    read,
    record,
    run,
)

from stereo_conf_node.bags.message_types import TYPES, BagMessages, header, serialised
from stereo_conf_node.bags.reading import InputBag
from stereo_conf_node.bags.simulated import START
from stereo_conf_node.bags.storage.records import Channel, Outgoing
from stereo_conf_node.bags.storage.sqlite_writer import SqliteWriter
from stereo_conf_node.bags.writing import OutputBag
from stereo_conf_node.stream.messages import TOPICS
from stereo_conf_node.stream.pairing import stamp_of

KINDS = {
    "sqlite3": lambda bag: bag,
    "bare db3": lambda bag: bag / "in_0.db3",
    "mcap": lambda bag: converted(bag, bag / "new"),
    "bare mcap": lambda bag: converted(bag, bag / "new") / "new.mcap",
    "zstd files": lambda bag: converted(bag, bag / "new", "sqlite3", "zstd"),
    "zstd chunks": lambda bag: converted(bag, bag / "new", "mcap", "zstd", "storage"),
    "zstd messages": lambda bag: converted(bag, bag / "new", "mcap", "zstd", "message"),
    "ros 1": lambda bag: converted(bag, bag / "old.bag"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_bag_gives_the_same_outputs(tmp_path, capsys, kind):
    assert run(KINDS[kind](record(tmp_path / "in")), tmp_path / "out") == 0
    assert "4 pairs, 0 unpaired images" in capsys.readouterr().out
    assert_right_clouds(tmp_path / "out")
    with Reader(tmp_path / "out") as reader:
        assert all(reader.topics[f"/{topic}"].msgcount == 4 for topic in [*TOPICS, "tf"])
        (qos,) = reader.topics["/tf_static"].connections[0].ext.offered_qos_profiles
    assert qos.durability.name == "TRANSIENT_LOCAL"
    assert read(tmp_path / "out", "/disparity")[0].header.stamp.sec == START // 10**9


def counts(path):
    with Reader(path) as reader:
        found = collections.Counter(connection.topic for connection, _, _ in reader.messages())
        assert found == {name: one.msgcount for name, one in reader.topics.items() if one.msgcount}
    return found


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
@pytest.mark.parametrize(("release", "size"), [("0.1.0", 21), ("0.2.0", 15)])
def test_the_releases_bags_open_whole(tmp_path, storage, release, size):
    with tarfile.open(pairs.ROOT / f"test/data/bags_{release}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    old = tmp_path / storage
    assert run(old, tmp_path / "out", "--namespace", "new", "--storage", storage) == 0
    assert frames(tmp_path / "out", "/new/points2") == [0, 1]
    with Reader(old) as before, Reader(tmp_path / "out") as after:
        stored, carried = (
            sorted((c.topic, time, bytes(data), c.ext) for c, time, data in reader.messages())
            for reader in (before, after)
        )
    assert len(stored) == size and [one for one in carried if one[0][:4] != "/new"] == stored


def test_the_mcap_package_finds_every_message_through_our_indexes(tmp_path):
    with (record(tmp_path / "in", "mcap", 60) / "in_0.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        summary = reader.get_summary()
        assert len(summary.chunk_indexes) > 1 and summary.statistics.message_count == 301
        assert len(list(reader.iter_messages("/left/image_rect"))) == 60
        assert next(reader.iter_metadata()).name == "rosbag2"


@pytest.mark.parametrize("sources", ["", "option", "poses"])
def test_a_realsense_viewer_recording(tmp_path, capsys, sources):
    ros1, sensor = get_typestore(Stores.ROS1_NOETIC), "/device_0/sensor_0"
    with rosbag1.Writer(tmp_path / "in.bag") as writer:

        def write(topic, message, tail=b"", time=1):
            kind = message.__msgtype__
            data = bytes(TYPES.cdr_to_ros1(TYPES.serialize_cdr(message, kind), kind))
            writer.write(writer.add_connection(topic, kind, typestore=ros1), time, data + tail)

        make, messages = BagMessages().make, camera_messages(0)
        if sources == "option":
            write(f"{sensor}/option/Stereo Baseline/value", make("std_msgs/msg/Float32", data=50))
        for number, side, x in (1, "left", 0), (2, "right", -0.05):
            stream, info = f"{sensor}/Infrared_{number}", messages[f"/{side}/camera_info"]
            info.p, info.r, info.distortion_model = np.zeros(12), np.zeros(9), "Brown Conrady"
            write(f"{stream}/info/camera_info", info)
            write(f"{stream}/image/data", messages[f"/{side}/image_rect"], bytes(4), 1500)
            if sources == "poses":
                move = make("geometry_msgs/msg/Vector3", x=x, y=0, z=0)
                turn = make("geometry_msgs/msg/Quaternion", x=0, y=0, z=0, w=1)
                pose = make("geometry_msgs/msg/Transform", translation=move, rotation=turn)
                write(f"{stream}/tf/0", pose)
    if not sources:
        assert run(tmp_path / "in.bag", tmp_path / "none") == 1
        assert "set baseline" in capsys.readouterr().out
    flags = [] if sources else ["--baseline", 0.05]
    assert run(tmp_path / "in.bag", tmp_path / "out", *flags) == 0
    assert frames(tmp_path / "out") == [0] and " " not in "".join(counts(tmp_path / "out"))
    (carried,) = read(tmp_path / "out", f"{sensor}/Infrared_2/image/data")
    assert carried.data.tobytes() == PAIRS[0][1].tobytes()


def test_ros_1_types_are_carried_migrated_or_skipped_with_a_note(tmp_path, capsys):
    ros1 = get_typestore(Stores.ROS1_NOETIC)
    header_bytes = bytes(12) + b"\1\0\0\0a"
    extras = {
        "/wheel": ("robot/msg/Wheel", "Header header\nint32 ticks", header_bytes + b"\7\0\0\0"),
        "/arm": ("robot/msg/Arm", "robot/Joint joint", bytes(4)),
        "/older": ("std_msgs/msg/ColorRGBA", "float32 r\nfloat32 g", b"\0\0\x80?" * 2),
    }
    with rosbag1.Writer(tmp_path / "in.bag") as writer:
        for topic, message in camera_messages(0).items():
            kind = message.__msgtype__
            data = TYPES.cdr_to_ros1(TYPES.serialize_cdr(message, kind), kind)
            writer.write(writer.add_connection(topic, kind, typestore=ros1), START, data)
        for topic, (kind, text, data) in extras.items():
            writer.write(writer.add_connection(topic, kind, msgdef=text, md5sum="0"), START, data)
    assert run(tmp_path / "in.bag", tmp_path / "out") == 0
    assert (
        "/arm is skipped: its definition of robot/msg/Arm is incomplete" in capsys.readouterr().err
    )
    (wheel,), (colour,) = read(tmp_path / "out", "/wheel"), read(tmp_path / "out", "/older")
    assert (wheel.header.frame_id, wheel.ticks, colour.g, colour.b) == ("a", 7, 1, 0)


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_topics_that_cannot_be_decoded_are_carried(tmp_path, capsys, storage):
    file = record(tmp_path / "in") / "in_0.db3"
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.executescript(
            """
            INSERT INTO topics VALUES
                (90, '/dock/_service_event', 'a/srv/Dock_Event', 'cdr', '', 'H'),
                (91, '/arm', 'a/msg/Arm', 'cdr', '[', ''),
                (92, '/silent', 'a/msg/Un', 'cdr', '', ''),
                (93, '/json', 'Log', 'json', '', '');
            INSERT INTO message_definitions VALUES
                (90, 'a/srv/Dock', 'ros2msg', 'int32 bay\n---', 'H'),
                (91, 'a/msg/Arm', 'ros2msg', 'a/Joint joint', ''),
                (92, 'a/msg/Un', 'unknown', '', '');
            INSERT INTO messages VALUES (90, 90, 1, x'00010000'), (91, 91, 1, x'00010000');
            """
        )
    assert run(file, tmp_path / "out", "--storage", storage) == 0
    assert "/json is skipped: it holds 'json' data" in capsys.readouterr().err
    found = counts(tmp_path / "out")
    assert (found["/dock/_service_event"], found["/arm"], found["/points2"]) == (1, 1, 4)
    assert "/silent" in (tmp_path / "out/metadata.yaml").read_text()


def test_qos_that_differs_between_metadata_and_storage_drops_nothing(tmp_path):
    with contextlib.closing(sqlite3.connect(record(tmp_path / "in") / "in_0.db3")) as database:
        database.executescript("UPDATE topics SET offered_qos_profiles = ''")
    assert run(tmp_path / "in", tmp_path / "out") == 0 and counts(tmp_path / "out")["/tf_static"]
    with Reader(tmp_path / "out") as reader:
        (qos,) = reader.topics["/tf_static"].connections[0].ext.offered_qos_profiles
    assert qos.durability.name == "TRANSIENT_LOCAL"


def test_qos_is_written_as_humble_reads_it(tmp_path):
    run(converted(record(tmp_path / "in"), tmp_path / "jazzy"), tmp_path / "out")
    (fields,) = yaml.safe_load((tmp_path / "out/metadata.yaml").read_text()).values()
    topics = [entry["topic_metadata"] for entry in fields["topics_with_message_count"]]
    (text,) = filter(None, (topic["offered_qos_profiles"] for topic in topics))
    assert (fields["version"], yaml.safe_load(text)[0]["durability"]) == (8, 1)


@pytest.mark.parametrize("lacking", ["repeat_schemas", "repeat_channels", "use_statistics"])
def test_an_mcap_summary_may_be_lean(tmp_path, lacking):
    bag = record(tmp_path / "in")
    file = as_mcap(bag, tmp_path / "lean.mcap", chunk_size=100, **{lacking: False})
    assert InputBag(file).topics == InputBag(bag).topics and intact(file) == intact(bag)


def test_every_name_is_one_that_ros_2_accepts(tmp_path, capsys):
    names = ["/rig/tf/0", "/rig/tf/n0", "/3d/a b", "/3d/a-b", "/kamera/ä", "/twice//"]
    with OutputBag(tmp_path / "in") as out:
        for topic, message in camera_messages(0).items():
            out.write(f"/0{topic}", START, message)
        for name in names:
            out.write(name, START, out.messages.make("std_msgs/msg/String", data=name))
    flags = "--left-image", "/0/left/image_rect", "--carry", *names
    assert run(tmp_path / "in", tmp_path / "out", *flags) == 0
    assert "so that ROS 2 accepts the name" in capsys.readouterr().err
    new = ["/rig/tf/n0_", "/rig/tf/n0", "/n3d/a_b", "/n3d/a_b_", "/kamera/_", "/twice"]
    assert [read(tmp_path / "out", topic)[0].data for topic in new] == names
    assert {file.name for file in (tmp_path / "out").iterdir()} == {"out_0.db3", "metadata.yaml"}
    assert run(tmp_path / "in", tmp_path / "other", "--namespace", "2-cam") == 1
    assert "as in n2_cam" in capsys.readouterr().err
    validation = pytest.importorskip("rclpy.validate_full_topic_name")
    assert all(map(validation.validate_full_topic_name, counts(tmp_path / "out")))


def viewer_db3(path, has_metadata, baseline_from, pack):
    """As SDK 2.58 writes it. The right image arrives 7 ms late, and one left image never."""
    writer, sensor, numbers = SqliteWriter(path), "/device_0/sensor_0", {}

    def put(topic, time, message):
        if topic not in numbers:
            numbers[topic] = len(numbers) + 1
            writer.add_channel(numbers[topic], Channel(sensor + topic, message.__msgtype__))
        writer.write([Outgoing(numbers[topic], time, [pack(b"".join(serialised(message)))])])

    def say(topic, text, time=0):
        put(topic, time, BagMessages().make("std_msgs/msg/String", data=text))

    if baseline_from == "option":
        say("/option/Stereo_Baseline/value", "50.000000")
    for number, side, x in (1, "left", 0), (2, "right", -0.05):
        stream = f"/Infrared_{number}"
        lens = "width=320;height=120;fx=200;ppx=159.5;fy=200;ppy=59.5;model=Brown Conrady"
        say(f"{stream}/camera_info", f"{lens};coeffs={','.join(['0.000000'] * 5)}")
        if baseline_from == "poses":
            say(f"{stream}/tf/ref_0", f"rotation=1,0,0,0,1,0,0,0,1;translation={x},0,0")
        for frame in {0, 1, 2, 3, 4} - {2 * (side == "left") or None}:
            arrival = frame * PERIOD + 7_000_000 * (side == "right")
            image = camera_messages(frame)[f"/{side}/image_rect"]
            image.header = header(BagMessages(), arrival, f"Infrared{number}")
            put(f"{stream}/image/data", arrival, image)
            if has_metadata:
                stamp = "{}.{:06}".format(*divmod(START + frame * PERIOD, 10**6))
                text = f"Frame number={frame};timestamp_domain=Global Time;system_time=1.0;"
                say(
                    f"{stream}/image/metadata", f"{text}timestamp={stamp};Frame Counter=1;", arrival
                )
    writer.close("")
    return path


@pytest.mark.parametrize(
    ("has_metadata", "baseline_from", "pack"),
    [(True, "option", zstandard.compress), (False, "poses", bytes)],
)
def test_a_recent_realsense_viewer_recording(tmp_path, has_metadata, baseline_from, pack):
    file = viewer_db3(tmp_path / "in.db3", has_metadata, baseline_from, pack)
    assert run(file, tmp_path / "out") == 0
    clouds = read(tmp_path / "out", "/points2")
    stamps = [has_metadata * START + frame * PERIOD for frame in (0, 1, 3, 4)]
    assert list(map(stamp_of, clouds)) == stamps
    depths = [np.median(cloud.data.view("f4")[2::4]) for cloud in clouds]
    assert depths == pytest.approx([1, 10 / 11, 10 / 13, 1], rel=0.01)
    stream = "/device_0/sensor_0/Infrared_2"
    (info,) = read(tmp_path / "out", f"{stream}/camera_info")
    assert (info.k[0], info.k[5], info.width, info.header.frame_id) == (200, 59.5, 320, "Infrared2")
    assert set(stamps) < set(map(stamp_of, read(tmp_path / "out", f"{stream}/image/data")))


def test_an_mcap_file_without_chunks_or_a_summary(tmp_path):
    with Reader(record(tmp_path / "in")) as reader, (tmp_path / "bare.mcap").open("wb") as file:
        writer = McapWriter(file, use_chunking=False, repeat_channels=False, repeat_schemas=False)
        writer.start()
        ids = {
            c.id: writer.register_channel(
                c.topic, "cdr", writer.register_schema(c.msgtype, "", b"")
            )
            for c in reader.connections
        }
        for connection, time, data in reversed(list(reader.messages())):
            writer.add_message(ids[connection.id], time, data, time)
        writer.finish()
    assert run(tmp_path / "bare.mcap", tmp_path / "out") == 0
    assert frames(tmp_path / "out") == [0, 1, 2, 3]
