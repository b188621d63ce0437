"""The node as a separate process, over real DDS on loopback."""

import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage
from support import pairs
from support.ros import CAMERA, PLANE, Bench, depth_of

from stereo_conf_node import Matcher
from stereo_conf_node.demo.rig import FRAME_ID, header_at
from stereo_conf_node.simulation import Sensor, wall
from stereo_conf_node.stream.messages import TOPICS
from stereo_conf_node.stream.pairing import SIDES
from stereo_conf_node.stream.parameters import NODE_RULES

ONE_METRE = pytest.approx(1, rel=0.01)


def publish(publishers, messages):
    for publisher, message in zip(publishers, messages):
        publisher.publish(message)


def inputs(node, pair=PLANE, camera=CAMERA):
    return node.messages.inputs(header_at(node.next_stamp()), pair, camera)


def test_a_wall_on_every_topic_and_at_a_best_effort_subscriber(start_node):
    node, sensor, clouds = start_node(topics=TOPICS, wait=False), Sensor(), []
    node.listen("points2", clouds.append)
    node.wait_for_node()
    pair = sensor.capture(wall(1.0))[:2]
    for _ in range(20):
        node.exchange(pair, sensor.camera)
    out = {topic: node.reply(node.stamp, topic) for topic in TOPICS}
    assert node.spin(2, lambda: len(clouds) >= 19)

    disparity = out["disparity"]
    assert {message.header.frame_id for message in out.values()} == {FRAME_ID}
    assert depth_of(out["points2"]) == ONE_METRE
    assert np.nanmedian(np.frombuffer(out["depth/image"].data, "f4")) == ONE_METRE
    assert (
        disparity.f * disparity.t / np.median(np.frombuffer(disparity.image.data, "f4"))
        == ONE_METRE
    )
    assert out["depth/camera_info"].p[0] == sensor.camera.fx
    values = {item.key: item.value for item in node.status_with("running: matching").values}
    assert values["backend"] == "cpu" and float(values["trusted_share"]) > 0.8
    assert "baseline 50.0 mm: the search covers 0.34 m to infinity" in node.log.read_text()


def test_real_captures_equal_the_librarys_result(start_node):
    captures = [
        pairs.infrared(folder.name) for folder in sorted(pairs.public("infrared").iterdir())
    ]
    node, camera = start_node(), Sensor().camera
    for pair in captures:
        expected = Matcher(backend="cpu").match(*pair, camera).points
        assert bytes(node.exchange(pair, camera).data) == expected.tobytes()


def test_bad_input_gives_an_empty_cloud_a_reason_and_no_harm(start_node):
    node = start_node(topics=["points2", "depth/image"])
    assert node.exchange([np.zeros_like(PLANE[0])] * 2).width == 0
    assert np.isnan(np.frombuffer(node.reply(node.stamp, "depth/image").data, "f4")).all()
    assert node.status_with("too dark").level == b"\x01"

    infos, images = inputs(node)
    images[1].encoding = "sepia"
    publish(node.infos + node.images, infos + images)
    assert node.reply(node.stamp).width == 0
    assert node.status_with("encoding 'sepia'").level == b"\x02"

    assert node.exchange(camera=CAMERA._replace(baseline=-0.05)).width == 0
    node.status_with("baseline is -0.05 m")
    smaller = [image[:60, :160] for image in PLANE]
    assert depth_of(node.exchange(smaller)) == ONE_METRE
    node.stamp = 10**9  # the bag loops
    node.heard.clear()
    assert depth_of(node.exchange()) == ONE_METRE


def test_parameters(start_node, tmp_path):
    file = tmp_path / "parameters.yaml"
    file.write_text("/**:\n  ros__parameters:\n    keep_fraction: 1\n    max_dept: 3.0\n")
    node = start_node({"use_sim_time": "true"}, ["--params-file", str(file)])
    everything = node.exchange().width
    node.status_with("no parameter 'max_dept': did you mean 'max_depth'?", node.exchange)

    assert node.set("cloud_step", 2).successful and node.set("max_depth", 5).successful
    assert node.exchange().width == pytest.approx(everything / 4, rel=0.02)
    for name, value in [
        ("keep_fraction", 2),
        ("keep_fraction", "all"),
        ("min_depth", 6.0),
        ("num_disparities", 32),
    ]:
        assert not node.set(name, value).successful
    assert node.set("baseline", 0.1).successful
    assert depth_of(node.exchange()) / 2 == ONE_METRE
    described = node.call(DescribeParameters, "describe_parameters", names=list(NODE_RULES))
    assert [d.description for d in described.descriptors] == [
        r.description for r in NODE_RULES.values()
    ]


def test_a_bad_parameter_ends_the_node_with_its_name(start_node):
    node = start_node({"num_disparities": 500}, wait=False)
    assert node.process.wait(30) == 2 and "num_disparities is 500" in node.log.read_text()


def test_a_best_effort_camera_with_a_latched_unstamped_calibration(start_node):
    node = start_node(qos=qos_profile_sensor_data, wait=False)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publishers = [
        node.node.create_publisher(CameraInfo, f"{s}/camera_info", latched) for s in SIDES
    ]
    publish(publishers, node.messages.inputs(header_at(0), PLANE, CAMERA)[0])
    node.wait_for_node()
    publish(node.images, inputs(node)[1])
    assert depth_of(node.reply(node.stamp)) == ONE_METRE


def test_compressed_remapped_images_with_calibration_files(start_node, tmp_path):
    parameters = {"image_transport": "compressed"}
    for side, shift in zip(SIDES, (0, -10)):
        parameters[f"{side}_calibration"] = file = tmp_path / f"{side}.yaml"
        file.write_text(f"{{width: 320, height: 120, p: [200,0,160,{shift},0,200,60,0,0,0,1,0]}}")
    node = start_node(parameters, ["-r", "left/image_rect:=ir"], wait=False)
    topics = "ir/compressed", "right/image_rect/compressed"
    node.images = [node.node.create_publisher(CompressedImage, topic, 10) for topic in topics]
    node.wait_for_node()
    files = [cv2.imencode(".png", image)[1].tobytes() for image in PLANE]
    publish(
        node.images, [CompressedImage(header=header_at(5), format="png", data=f) for f in files]
    )
    assert depth_of(node.reply(5)) == ONE_METRE


def test_silence_is_explained(start_node):
    arguments = ["-r", "left/image_rect:=nowhere"]
    node = start_node(
        {"reliability": "reliable"}, arguments, wait=False, qos=qos_profile_sensor_data
    )
    status = node.status_with(f"starved: nothing publishes {node.namespace}/nowhere")
    assert f"QoS mismatch: {node.namespace}/right/image_rect" in status.message


def test_skewed_stamps_are_explained_and_the_tolerance_cures_them(start_node):
    node = start_node()

    def send_skewed():
        infos, images = inputs(node)
        images[1].header = header_at(node.stamp + 4_000_000)
        publish(node.infos + node.images, infos + images)
        node.spin(0.05)

    node.status_with("4.00 ms apart (the right one later)", send_skewed)
    assert not node.heard["points2"] and node.set("sync_tolerance_ms", 5).successful
    send_skewed()
    assert depth_of(node.reply(node.stamp)) == ONE_METRE


def test_over_budget_warns_once_in_a_while(start_node):
    node = start_node({"budget_ms": 0.1})
    node.status_with("over budget", node.exchange)
    node.statuses.clear()
    node.status_with("over budget", node.exchange)
    assert node.log.read_text().count("over budget") == 1


def test_two_nodes_side_by_side_and_both_signals(start_node):
    near, far = start_node(), start_node({"baseline": 0.1})
    assert depth_of(near.exchange()) == ONE_METRE and depth_of(far.exchange()) / 2 == ONE_METRE
    for node, number in ((near, signal.SIGINT), (far, signal.SIGTERM)):
        node.process.send_signal(number)
        assert node.process.wait(2) == 0


def test_a_signal_while_compiling(ros_environment, start_node, tmp_path, monkeypatch):
    monkeypatch.setitem(ros_environment, "NUMBA_CACHE_DIR", str(tmp_path))
    node = start_node(wait=False)
    node.status_with("compiling")
    node.process.terminate()
    assert node.process.wait(2) == 0


@pytest.mark.parametrize(
    "victim", ["stream.processor.decode_pair", "ros.messages.RosMessages.data"]
)
def test_a_fault_in_a_worker_ends_the_node(ros_environment, tmp_path, victim):
    script = (
        "import sys, stereo_conf_node.ros.node, stereo_conf_node.ros.main\n"
        f"stereo_conf_node.{victim} = lambda *_: 1 / 0\n"
        "sys.exit(stereo_conf_node.ros.main.main())"
    )
    with Bench(tmp_path / "log") as node:
        command = [sys.executable, "-c", script, "--ros-args", "-r", f"__ns:={node.namespace}"]
        node.process = subprocess.Popen(command, env=ros_environment, stderr=subprocess.PIPE)
        node.wait_for_node()
        node.send(PLANE, CAMERA, 1)
        assert b"ZeroDivisionError" in node.process.communicate(timeout=10)[1]
        assert node.process.returncode == 1
