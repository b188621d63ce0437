import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest
from support import pairs

pytest.importorskip("rosbags")
from rosbags.convert import convert
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from stereo_conf_node import Camera, InputError, Matcher
from stereo_conf_node.bags.simulated import START, header, write_drive
from stereo_conf_node.bags.topics import find_stereo_topics
from stereo_conf_node.bags.writing import OutputBag
from stereo_conf_node.cli import main
from stereo_conf_node.simulation import Frame, Pose
from stereo_conf_node.stream.messages import TOPICS

CAMERA = Camera(200.0, 200.0, 159.5, 59.5, 0.05)
PAIRS = [pairs.shifted(120, 320, 10 + n, n) for n in range(4)]
POSE = Pose((0.2, -0.3, 0.5), yaw=0.4, pitch=0.1)


@pytest.fixture(autouse=True)
def keep_signal_handlers():
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


def record(path, storage="sqlite3", count=4):
    with OutputBag(path, storage) as out:
        write_drive(
            out, ((POSE, Frame(*PAIRS[n % 4], None, None)) for n in range(count)), CAMERA, 30
        )
    return path


def read(path, topic):
    with AnyReader([path]) as reader:
        chosen = [c for c in reader.connections if c.topic == topic]
        return [
            reader.deserialize(data, c.msgtype) for c, _, data in reader.messages(chosen) if chosen
        ]


def run(*arguments):
    return main(["bag", *map(str, arguments)])


def assert_right_clouds(path, count=4, topic="/points2"):
    expected = [Matcher().match(*pair, CAMERA).points.tobytes() for pair in PAIRS]
    assert [cloud.data.tobytes() for cloud in read(path, topic)] == (expected * count)[:count]


def converted(source, target, storage="mcap", compression=None, mode="file"):
    convert([source], target, storage, 9, compression, mode, None, None, [], [], [], [])
    return target


KINDS = {
    "sqlite3": lambda bag: bag,
    "bare db3": lambda bag: bag / "in.db3",
    "mcap": lambda bag: converted(bag, bag / "new"),
    "bare mcap": lambda bag: converted(bag, bag / "new") / "new.mcap",
    "zstd files": lambda bag: converted(bag, bag / "new", "sqlite3", "zstd"),
    "zstd chunks": lambda bag: converted(bag, bag / "new", "mcap", "zstd", "storage"),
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


def test_a_split_bag_without_its_metadata(tmp_path):
    (tmp_path / "in").mkdir()
    for number in (2, 10):
        (record(tmp_path / f"p{number}", "mcap") / f"p{number}.mcap").rename(
            tmp_path / f"in/in_{number}.mcap"
        )
    run(tmp_path / "in", tmp_path / "out")
    assert len(read(tmp_path / "out", "/points2")) == len(read(tmp_path / "out", "/tf")) == 8


def test_the_messages_equal_the_live_nodes(tmp_path, start_node):
    from rclpy.serialization import deserialize_message

    run(record(tmp_path / "in", count=1), tmp_path / "out")
    node = start_node(topics=TOPICS)
    node.send(PAIRS[0], CAMERA, START)
    with Reader(tmp_path / "out") as reader:
        recorded = {connection.topic: bytes(data) for connection, _, data in reader.messages()}
    for topic in TOPICS:
        live = node.reply(START, topic)
        assert deserialize_message(recorded[f"/{topic}"], type(live)) == live


def test_compressed_images_calibration_files_parameters_and_exports(tmp_path, capsys):
    with OutputBag(tmp_path / "in") as out:
        for number, pair in enumerate([PAIRS[0], [0 * PAIRS[0][0]] * 2]):
            for side, image in enumerate(pair, 1):
                fields = dict(format="png", data=cv2.imencode(".png", image)[1].ravel())
                stamp = header(out.messages, START + number * 10**8, "optical")
                message = out.messages.make(
                    "sensor_msgs/msg/CompressedImage", header=stamp, **fields
                )
                out.write(f"/cam/infra{side}/image_rect_raw/compressed", START + number, message)
    assert run(tmp_path / "in", tmp_path / "out") == 1
    assert "--left-calibration" in capsys.readouterr().err and not (tmp_path / "out").exists()

    lens = tmp_path / "lens.yaml"
    lens.write_text("{width: 320, height: 120, p: [200, 0, 160, 0, 0, 200, 60, 0, 0, 0, 1, 0]}")
    (tmp_path / "p.yaml").write_text(
        "other: {ros__parameters: {baseline: 1}}\n"
        f"a/stereo_conf_node: {{ros__parameters: {{baseline: 0.1, use_sim_time: true,\n"
        f"  left_calibration: {lens}, right_calibration: {lens}}}}}"
    )
    flags = [
        "--params-file",
        tmp_path / "p.yaml",
        "--namespace",
        "a",
        "--refine",
        "kovtun",
        "--carry",
    ]
    flags += [
        "--clouds",
        tmp_path / "c",
        "--pictures",
        tmp_path / "p",
        "--video",
        tmp_path / "v.mp4",
    ]
    assert run(tmp_path / "in", tmp_path / "out", *flags) == 0
    assert "1 refused: the images are too dark" in capsys.readouterr().out
    good, refused = read(tmp_path / "out", "/a/points2")
    assert np.median(good.data.view("f4")[2::4]) == pytest.approx(2, rel=0.01) and not refused.width
    assert np.median(read(tmp_path / "out", "/a/certified")[0].data) == 255
    assert len(list(tmp_path.glob("c/*.ply"))) == len(list(tmp_path.glob("p/*.png"))) == 2
    assert cv2.VideoCapture(str(tmp_path / "v.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 2


def test_a_custom_type_is_carried_and_old_outputs_are_replaced(tmp_path):
    run(record(tmp_path / "first"), tmp_path / "second", "--max-depth", 0.1)
    types = get_typestore(Stores.ROS2_HUMBLE)
    types.register(get_types_from_msg("int32 ticks", "robot/msg/Wheel"))
    writer = Writer(tmp_path / "in", version=9)
    writer.set_compression(CompressionMode.MESSAGE, CompressionFormat.ZSTD)
    with Reader(tmp_path / "second") as reader, writer:
        copies = {
            c.id: writer.add_connection(c.topic, c.msgtype, typestore=types)
            for c in reader.connections
        }
        for connection, time, data in reader.messages():
            writer.write(copies[connection.id], time, data)
        wheel = writer.add_connection("/wheel", "robot/msg/Wheel", typestore=types)
        writer.write(wheel, START, b"\0\1\0\0\7\0\0\0")
    assert run(tmp_path / "in", tmp_path / "out") == 0
    assert_right_clouds(tmp_path / "out")
    assert read(tmp_path / "out", "/wheel")[0].ticks == 7


@pytest.mark.parametrize(("storage", "file"), [("mcap", "in.mcap"), ("sqlite3", "in.db3")])
def test_a_truncated_bag_gives_the_frames_before_the_cut(tmp_path, capsys, storage, file):
    content = (record(tmp_path / "in", storage, 60) / file).read_bytes()
    (tmp_path / "in" / file).write_bytes(content[: len(content) * 2 // 3])
    assert run(tmp_path / "in", tmp_path / "out") == 1
    count = len(read(tmp_path / "out", "/points2"))
    assert count > 20 and f"The {count} frames before that are in" in capsys.readouterr().err
    assert_right_clouds(tmp_path / "out", count)


def test_ctrl_c_leaves_a_valid_bag(tmp_path):
    bag = record(tmp_path / "in", count=600)
    command = [sys.executable, "-m", "stereo_conf_node", "bag", bag, tmp_path / "out"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, cwd=pairs.ROOT)
    while not any(file.stat().st_size > 5e6 for file in tmp_path.glob("out/*.db3")):
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    assert b"interrupted" in process.communicate()[1] and process.returncode == 130
    assert (
        0
        < len(read(tmp_path / "out", "/points2"))
        == len(read(tmp_path / "out", "/confidence"))
        < 600
    )


def test_nothing_is_overwritten_and_junk_is_named(tmp_path, capsys):
    bag = record(tmp_path / "in")
    before = (bag / "in.db3").read_bytes()
    assert run(bag, bag) == run(bag, tmp_path / "out", "--video", bag / "in.db3") == 1
    assert capsys.readouterr().err.count("exists: remove it") == 2
    assert (bag / "in.db3").read_bytes() == before
    for name in ("junk.mcap", "junk.db3", "junk.bag", "junk.txt"):
        (tmp_path / name).write_text("hello")
        assert run(tmp_path / name, tmp_path / "out") == 1
        assert f"cannot read {tmp_path / name}" in capsys.readouterr().err


def test_tf_puts_the_simulated_camera_where_it_was(tmp_path):
    rotation_of = pytest.importorskip("scipy.spatial.transform").Rotation.from_quat
    bag, point = record(tmp_path / "in"), np.array([0.3, -0.2, 1.5])
    x, y, z = POSE.rotation() @ point + POSE.position
    for link in (read(bag, "/tf")[0].transforms + read(bag, "/tf_static")[0].transforms)[::-1]:
        q, t = link.transform.rotation, link.transform.translation
        point = rotation_of([q.x, q.y, q.z, q.w]).apply(point) + np.array([t.x, t.y, t.z])
    assert point == pytest.approx([z, -x, -y])


def test_finding_the_topics():
    def find(images, *given):
        types = dict.fromkeys(images.split(), "sensor_msgs/msg/Image")
        types["/a/left/camera_info"] = "sensor_msgs/msg/CameraInfo"
        return find_stereo_topics(types, [*given, None, None, None, None][:4])

    both = "/a/left/image_raw /a/right/image_raw /a/left/image_rect /a/right/image_rect /colour"
    assert find(both) == ("/a/left/image_rect", "/a/right/image_rect", "/a/left/camera_info", None)
    two = "/a/left /a/right /b/infra1 /b/infra2"
    with pytest.raises(InputError, match=r"/a/left and /a/right; /b/infra1 .* --left-image"):
        find(two)
    assert find(two, "b/infra1").right_image == "/b/infra2"
    with pytest.raises(InputError, match="--left-image is /c, and the bag offers /a/left"):
        find(two, "/c")
