"""Small recordings, and reading them back with rosbags rather than with our own code."""

import numpy as np
import pytest
from mcap.writer import Writer as McapWriter
from rosbags.convert import convert
from rosbags.highlevel import AnyReader

from stereo_conf_node import Camera, Matcher
from stereo_conf_node.bags.message_types import BagMessages, header
from stereo_conf_node.bags.reading import InputBag
from stereo_conf_node.bags.simulated import START, write_drive
from stereo_conf_node.bags.writing import OutputBag
from stereo_conf_node.cli import main
from stereo_conf_node.simulation import Frame, Pose
from stereo_conf_node.stream.pairing import stamp_of
from support import pairs

CAMERA = Camera(200.0, 200.0, 159.5, 59.5, 0.05)
SHIFTS, PERIOD = (10, 11, 12, 13), 33_333_333
PAIRS = [pairs.shifted(120, 320, shift, seed) for seed, shift in enumerate(SHIFTS)]
INPUT_TOPICS = ("/left/camera_info", "/right/camera_info", "/left/image_rect", "/right/image_rect")
POSE = Pose((0.2, -0.3, 0.5), yaw=0.4, pitch=0.1)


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


def frames(path, topic="/points2"):
    """The number of each frame that has a cloud, after checking that cloud's depth."""
    numbers = []
    for cloud in read(path, topic):
        numbers.append(round((stamp_of(cloud) - START) / PERIOD))
        depth = CAMERA.depth(SHIFTS[numbers[-1] % len(SHIFTS)])
        assert np.median(cloud.data.view("f4")[2::4]) == pytest.approx(depth, rel=0.01)
    return numbers


def assert_right_clouds(path):
    matcher = Matcher()
    expected = [matcher.match(*pair, CAMERA).points.tobytes() for pair in PAIRS]
    assert [cloud.data.tobytes() for cloud in read(path, "/points2")] == expected


def camera_messages(number, camera=CAMERA):
    """Frame `number` by topic."""
    messages = BagMessages()
    stamped = header(messages, START + number * PERIOD, "optical")
    infos, images = messages.inputs(stamped, PAIRS[number % len(PAIRS)], camera)
    return dict(zip(INPUT_TOPICS, infos + images))


def record_frames(path, numbers, storage="sqlite3", late=None):
    """`late` gives, by topic, how many frames late it is written."""
    with OutputBag(path, storage) as out:
        for place, number in enumerate(numbers, numbers[0]):
            for topic, message in camera_messages(number).items():
                out.write(topic, START + (place + (late or {}).get(topic, 0)) * PERIOD, message)
    return path


def intact(path):
    """Every message that our reader gives, and the damage that it reports."""
    bag = InputBag(path)
    records = bag.records(lambda _: True)
    return [(r.channel.topic, r.time, bytes(r.data)) for r in records], bag.damage


def as_mcap(source, target, **options):
    """The same messages, as the `mcap` package writes them with these options."""
    with AnyReader([source]) as reader, target.open("wb") as file:
        writer, channels = McapWriter(file, **options), {}
        writer.start("ros2")
        for one, time, data in reader.messages():
            if one.id not in channels:
                schema = writer.register_schema(one.msgtype, "ros2msg", one.msgdef.data.encode())
                channels[one.id] = writer.register_channel(one.topic, "cdr", schema)
            writer.add_message(channels[one.id], time, bytes(data), time)
        writer.finish()
    return target


def converted(source, target, storage="mcap", compression=None, mode="file"):
    convert([source], target, storage, 9, compression, mode, None, None, [], [], [], [])
    return target
