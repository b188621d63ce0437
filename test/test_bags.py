import tracemalloc

import cv2
import numpy as np
import pytest

pytest.importorskip("rosbags")
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support import cameras
from support.bags import (
    CAMERA,
    PAIRS,
    POSE,
    assert_right_clouds,
    frames,
    read,
    record,
    record_frames,
    run,
)

from stereo_conf_node import Matcher
from stereo_conf_node.bags import backlog
from stereo_conf_node.bags.message_types import TYPES, BagMessages, header, serialised
from stereo_conf_node.bags.simulated import START
from stereo_conf_node.bags.writing import OutputBag
from stereo_conf_node.simulation import Sensor, wall
from stereo_conf_node.stream.messages import TOPICS
from stereo_conf_node.stream.pairing import SIDES
from stereo_conf_node.stream.processor import Frame as Matched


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


def test_a_raw_cameras_dark_frames_are_written_rectified(tmp_path):
    sensors = [Sensor(424, 240, projector=power) for power in (120, 0)]
    camera, pairs = sensors[0].camera, [one.capture(wall(1.0, 0.3))[:2] for one in sensors]
    lenses = cameras.lenses_for(camera)
    with OutputBag(tmp_path / "in") as out:
        for number in range(4):
            stamp, raw = START + number * 10**8, cameras.raw(pairs[number % 2], camera, lenses)
            infos, images = out.messages.inputs(header(out.messages, stamp, "optical"), raw, camera)
            for side, lens, info, image in zip(SIDES, lenses, infos, images):
                info.k, info.d = lens.matrix.ravel(), np.array(lens.distortion)
                info.r, info.distortion_model = np.array(lens.rotation), lens.model
                out.write(f"/{side}/camera_info", stamp, info)
                out.write(f"/{side}/image_raw", stamp, image)
    assert run(tmp_path / "in", tmp_path / "out", "--projector-frames", "lit") == 0
    (image,), (info,) = (
        read(tmp_path / "out", f"/dark/right/{n}") for n in ("image_rect", "camera_info")
    )
    error = image.data.reshape(240, 424)[60:180, 100:300] - pairs[1][1][60:180, 100:300].astype(int)
    assert np.abs(error).mean() < 3 and not info.d.any()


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


def test_nothing_is_overwritten_and_junk_is_named(tmp_path, capsys):
    bag = record(tmp_path / "in")
    before = (bag / "in_0.db3").read_bytes()
    assert run(bag, bag) == run(bag, tmp_path / "out", "--video", bag / "in_0.db3") == 1
    assert capsys.readouterr().err.count("exists: remove it") == 2
    assert (bag / "in_0.db3").read_bytes() == before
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


@pytest.mark.parametrize(
    "late",
    [
        {"/right/image_rect": 50, "/right/camera_info": 50},
        {"/left/image_rect": 1000},
        {"/left/camera_info": 45, "/right/camera_info": 70},
    ],
)
def test_a_stream_that_was_written_late_loses_nothing(tmp_path, monkeypatch, late):
    monkeypatch.setattr(backlog, "_MEMORY_BYTES", 200_000)
    monkeypatch.setattr(backlog, "_FILE_BYTES", 500_000)
    numbers = [*range(40), *range(35)]  # its stamps loop, too
    bag = record_frames(tmp_path / "in", numbers, "mcap", late)
    assert run(bag, tmp_path / "out", "--topics", "points2", "--carry") == 0
    assert frames(tmp_path / "out") == numbers


def test_a_late_stream_waits_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "_MEMORY_BYTES", 200_000)
    held = backlog.Backlog(tmp_path, 0)
    tracemalloc.start()
    for number in range(200):
        held.add_image(0, number, backlog.Record(None, number, bytes([number]) * 100_000))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1e6 and [record.data[-1] for _, record in held.rest()] == list(range(200))
    held.close()


def test_the_status_is_not_0_when_no_frame_was_usable(tmp_path, capsys):
    flags = "--left-image", "/right/image_rect", "--right-image", "/left/image_rect"
    assert run(record(tmp_path / "in"), tmp_path / "out", *flags) == 1
    assert capsys.readouterr().err == "No frame was usable.\n"  # and no progress bar


@pytest.mark.parametrize("width", range(8))
def test_a_message_in_pieces_is_the_whole_message(width):
    messages, result = BagMessages(), Matcher().match(*PAIRS[0], CAMERA)
    stamped = header(messages, START, "x" * width)
    frame = Matched(stamped, result, PAIRS[0][0], PAIRS[0][0].shape)
    made = [message for _, message in messages.outputs(frame, TOPICS, Matcher().settings)]
    for message in [*made, messages.image(stamped, PAIRS[0][0][:1, :width].copy())]:
        assert b"".join(serialised(message)) == TYPES.serialize_cdr(message, message.__msgtype__)
