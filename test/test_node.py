"""The node as a separate process, over real DDS on loopback."""

import signal
import subprocess
import time

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from support import pairs, rigs
from support.ros import CAMERA, PATIENCE, PLANE, Bench, depth_of

from stereo_conf_node import Matcher
from stereo_conf_node.demo.rig import FRAME_ID, header_at
from stereo_conf_node.presentation.preview import preview
from stereo_conf_node.ros import transport
from stereo_conf_node.simulation import Sensor, wall
from stereo_conf_node.stream.messages import DARK_TOPICS, TOPICS
from stereo_conf_node.stream.pairing import SIDES
from stereo_conf_node.stream.parameters import NODE_RULES

ONE_METRE = pytest.approx(1, rel=0.01)


def publish(publishers, messages):
    for publisher, message in zip(publishers, messages):
        publisher.publish(message)


def patched(statement):
    """Python's arguments for a node that runs `statement` first."""
    start = "import sys, stereo_conf_node.ros.node, stereo_conf_node.ros.main"
    return ["-c", f"{start}\n{statement}\nsys.exit(stereo_conf_node.ros.main.main())"]


def inputs(node, pair=PLANE, camera=CAMERA):
    return node.messages.inputs(header_at(node.next_stamp()), pair, camera)


def test_a_wall_on_every_topic_and_at_a_best_effort_subscriber(start_node):
    node, sensor, clouds = start_node(topics=TOPICS, wait=False), Sensor(), []
    node.listen("points2", clouds.append)
    node.wait_for_node()
    capture = sensor.capture(wall(1.0))
    pair = capture.left, capture.right
    for _ in range(10):
        node.exchange(pair, sensor.camera)
    out = {topic: node.reply(node.stamp, topic) for topic in TOPICS}
    assert node.spin(PATIENCE, lambda: len(clouds) >= 9)

    disparity = out["disparity"]
    assert {message.header.frame_id for message in out.values()} == {FRAME_ID}
    assert depth_of(out["points2"]) == ONE_METRE and depth_of(out["map_points"]) == ONE_METRE
    assert np.nanmedian(np.frombuffer(out["depth/image"].data, "f4")) == ONE_METRE
    assert (
        disparity.f * disparity.t / np.median(np.frombuffer(disparity.image.data, "f4"))
        == ONE_METRE
    )
    assert out["depth/camera_info"].p[0] == sensor.camera.fx
    assert node.set("budget_ms", 10000).successful
    status = node.status_with("running: matching", lambda: node.exchange(pair, sensor.camera))
    values = {item.key: item.value for item in status.values}
    assert (status.level, status.hardware_id, values["backend"]) == (b"\0", "cpu", "cpu")
    assert status.name == f"{node.namespace}/stereo_conf_node"
    assert node.status_stamp / 1e9 == pytest.approx(time.time(), abs=PATIENCE)
    assert 0 < float(values["frame_ms"]) < float(values["latency_ms"])
    assert float(values["trusted_share"]) > 0.8
    assert "baseline 50.0 mm: the search covers 0.09 m to infinity" in node.log.read_text()


def test_real_captures_equal_the_librarys_result(start_node):
    captures = [
        pairs.infrared(folder.name) for folder in sorted(pairs.public("infrared").iterdir())
    ]
    node, camera = start_node(), Sensor().camera
    matcher = Matcher(backend="cpu")  # one, as the node also carries its row correction along
    for pair in captures:
        expected = matcher.match(*pair, camera).points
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
    node = start_node({"use_sim_time": "true", "budget_ms": 10000}, ["--params-file", str(file)])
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


@pytest.mark.parametrize(
    ("parameters", "arguments", "words"),
    [
        ({"num_disparities": 500}, [], "num_disparities is 500"),
        ({"confidence_model": __file__}, [], "cannot use the confidence model"),
        ({"left_calibration": __file__, "right_calibration": __file__}, [], __file__),
        ({}, ["--params-file", __file__], "ROS cannot use the arguments"),
        ({}, ["--params-file", "/dev/zero"], "give an ordinary file"),
        ({}, ["--parameter"], "--parameter"),
    ],
)
def test_a_bad_parameter_ends_the_node_with_status_2(start_node, parameters, arguments, words):
    node = start_node(parameters, arguments, wait=False)
    assert node.process.wait(PATIENCE) == 2, node.log.read_text()
    assert words in node.log.read_text() and "Traceback" not in node.log.read_text()


def test_a_best_effort_camera_with_a_latched_unstamped_calibration(start_node):
    node = start_node(qos=qos_profile_sensor_data, wait=False)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publishers = [
        node.node.create_publisher(CameraInfo, f"{s}/camera_info", latched) for s in SIDES
    ]
    publish(publishers, node.messages.inputs(header_at(0), PLANE, CAMERA)[0])
    node.wait_for_node()
    clouds = node.heard["points2"]
    assert node.spin(PATIENCE, lambda: publish(node.images, inputs(node)[1]) or clouds)
    assert depth_of(clouds[min(clouds)]) == ONE_METRE


def test_a_calibration_sent_once_while_the_node_starts(ros_environment, tmp_path):
    compiling = "import stereo_conf_node; stereo_conf_node.Matcher.warm_up = lambda _: input()"
    with Bench(tmp_path / "log") as node:
        node.launch({}, program=patched(compiling), env=ros_environment, stdin=subprocess.PIPE)
        node.status_with("starting: compiling the kernels")
        assert node.spin(PATIENCE, lambda: all(p.get_subscription_count() for p in node.infos))
        publish(node.infos, inputs(node)[0])
        with node.process.stdin as stdin:
            stdin.write(b"done\n")
        node.wait_for_node()
        publish(node.images, inputs(node)[1])
        assert depth_of(node.reply(node.stamp)) == ONE_METRE


def test_reliability_chooses_the_subscriptions_qos(start_node):
    node = start_node({"reliability": "best_effort"})
    (subscription,) = node.node.get_subscriptions_info_by_topic("left/image_rect")
    assert subscription.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
    (output,) = node.node.get_publishers_info_by_topic("points2")
    assert output.qos_profile.reliability == ReliabilityPolicy.RELIABLE


def test_only_subscribed_outputs_are_built(ros_environment, tmp_path):
    tell = "import stereo_conf_node.ros.node as n; n.outputs_for = lambda t: print(t) or {'points'}"
    with Bench(tmp_path / "log") as node:
        node.launch({}, program=patched(tell), env=ros_environment, stdout=subprocess.PIPE)
        node.wait_for_node()
        node.exchange()
        node.process.terminate()
        assert node.process.communicate()[0] == b"['points2']\n"


def test_a_users_profile_with_too_small_a_segment_is_named(
    ros_environment, start_node, tmp_path, monkeypatch
):
    mine = tmp_path / "mine.xml"
    mine.write_text(transport.LOCALHOST_PROFILE.read_text().replace("33554432", "300000"))
    variable = transport.profile_variable(transport.distribution(ros_environment))
    monkeypatch.setitem(ros_environment, variable, str(mine))
    node = start_node(topics=[], wait=False)
    node.listen("points2", lambda _: None)
    node.wait_for_node()

    def send():
        node.send(PLANE, CAMERA, node.next_stamp())
        node.spin(0.1)

    status = node.status_with("transport: points2 is 0.6 MB", send)
    assert "segment is 0.3 MB; copy segment_size" in status.message


def test_the_preview_and_a_frozen_camera(start_node):
    node = start_node(topics=["points2", "preview"])
    node.exchange()
    picture = node.reply(node.stamp, "preview")
    expected = preview(PLANE[0], Matcher(backend="cpu").match(*PLANE, CAMERA), CAMERA)
    assert (picture.encoding, picture.width, picture.step) == ("bgr8", 640, 1920)
    assert bytes(picture.data) == expected.tobytes() and picture.header.frame_id == FRAME_ID

    assert node.exchange([np.roll(PLANE[0], 2, axis=1), PLANE[1]]).width == 0
    assert node.status_with("the right camera is frozen").level == b"\x02"


def test_a_paused_node_matches_nothing_until_it_is_enabled(start_node):
    node = start_node()
    node.exchange()
    assert not node.set("enabled", 0).successful and node.set("enabled", False).successful
    paused = node.next_stamp()
    node.send(PLANE, CAMERA, paused)
    assert node.status_with("paused").level == b"\0"
    assert node.set("enabled", True).successful
    assert depth_of(node.exchange()) == ONE_METRE and paused not in node.heard["points2"]


def test_the_dark_frames_go_on_beside_a_masked_and_downscaled_depth(start_node, tmp_path):
    sensors = [Sensor(424, 240, projector=power) for power in (120, 0)]
    lit, dark = (sensor.capture(wall(1.0))[:2] for sensor in sensors)
    camera, mask = sensors[0].camera, tmp_path / "mask.png"
    cv2.imwrite(str(mask), np.repeat(np.uint8([[255], [0]]), 60, axis=0).repeat(212, axis=1))
    parameters = dict(projector_frames="lit", downscale=2, mask=mask)
    node = start_node(parameters, topics=[*TOPICS, *DARK_TOPICS])
    node.send(lit, camera, node.next_stamp())
    node.send(dark, camera, node.next_stamp())
    out = {topic: node.reply(node.stamp, topic) for topic in DARK_TOPICS}
    assert [bytes(out[f"dark/{side}/image_rect"].data) for side in SIDES] == list(map(bytes, dark))
    assert out["dark/right/camera_info"].p[3] == pytest.approx(-camera.fx * camera.baseline)

    assert depth_of(node.exchange(lit, camera)) == pytest.approx(1, rel=0.02)
    info, depth = (node.reply(node.stamp, f"depth/{name}") for name in ("camera_info", "image"))
    assert (info.width, info.p[0], depth.width) == (212, camera.fx / 2, 212)
    assert np.isnan(np.frombuffer(depth.data, "f4").reshape(120, 212)[60:]).all()
    assert len(node.heard["dark/left/image_rect"]) == len(node.heard["points2"]) == 1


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


def test_the_remapped_topics_pick_the_pair_from_a_camchain(start_node, tmp_path):
    lens = dict(intrinsics=[200, 200, 160, 60], resolution=[320, 120], distortion_coeffs=[])
    cameras = [dict(lens, rostopic=f"/{name}/image_rect") for name in ("ir", "left", "right")]
    file = rigs.write_chain(tmp_path, cameras, [rigs.pose(x) for x in (0, 0.02, 0.05)])
    parameters = {f"{side}_calibration": file for side in SIDES}
    node = start_node(parameters, ["-r", "left/image_rect:=ir/image_rect"], wait=False)
    node.images[0] = node.node.create_publisher(Image, "ir/image_rect", 10)
    node.wait_for_node()
    assert depth_of(node.exchange()) == ONE_METRE


def test_silence_is_explained(start_node):
    arguments = ["-r", "left/image_rect:=typo/left/image_rect"]
    node = start_node(
        {"reliability": "reliable"}, arguments, wait=False, qos=qos_profile_sensor_data
    )
    status = node.status_with(f"starved: nothing publishes {node.namespace}/typo/left")
    assert f"perhaps to {node.namespace}/left/image_rect" in status.message
    assert f"QoS mismatch: {node.namespace}/right/image_rect" in status.message


def test_a_bag_that_is_yet_to_play_starves_nobody(start_node):
    from rosgraph_msgs.msg import Clock

    node = start_node({"use_sim_time": "true"})
    clock = node.node.create_publisher(Clock, "/clock", 10)
    del node.statuses[:]
    assert node.spin(PATIENCE, lambda: len(node.statuses) > 3)
    assert {status.message for status in node.statuses[1:]} == {"running: waiting for images"}
    assert "both image topics have a publisher" in node.log.read_text()
    node.status_with(
        "starved", lambda: clock.publish(Clock(clock=header_at(node.next_stamp()).stamp))
    )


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
    started = time.monotonic()
    assert "and the budget is 0.1 ms" in node.status_with("over budget", node.exchange).message
    node.statuses.clear()
    node.status_with("over budget", node.exchange)
    node.process.terminate()
    node.process.wait()
    assert 1 <= node.log.read_text().count("over budget") <= 1 + (time.monotonic() - started) // 10


def test_two_nodes_side_by_side_and_both_signals(start_node):
    near, far = start_node(), start_node({"baseline": 0.1})
    assert depth_of(near.exchange()) == ONE_METRE and depth_of(far.exchange()) / 2 == ONE_METRE
    for node, number in ((near, signal.SIGINT), (far, signal.SIGTERM)):
        node.process.send_signal(number)
        assert node.process.wait(PATIENCE) == 0


def test_a_signal_while_compiling(ros_environment, start_node, tmp_path, monkeypatch):
    monkeypatch.setitem(ros_environment, "NUMBA_CACHE_DIR", str(tmp_path))
    node = start_node(wait=False)
    node.status_with("compiling")
    node.process.terminate()
    assert node.process.wait(PATIENCE) == 0 and "matching on" not in node.log.read_text()


@pytest.mark.parametrize(
    "victim", ["stream.processor.decode_pair", "ros.messages.RosMessages.make"]
)
def test_a_fault_in_a_worker_ends_the_node(ros_environment, tmp_path, victim):
    program = patched(f"stereo_conf_node.{victim} = lambda *_, **__: 1 / 0")
    with Bench(tmp_path / "log") as node:
        node.launch({}, program=program, env=ros_environment, stderr=subprocess.PIPE)
        node.wait_for_node()
        node.send(PLANE, CAMERA, 1)
        assert b"ZeroDivisionError" in node.process.communicate(timeout=PATIENCE)[1]
        assert node.process.returncode == 1


def test_a_node_without_rclpys_wait_set_as_on_foxy(ros_environment, tmp_path):
    with Bench(tmp_path / "log") as node:
        program = patched("stereo_conf_node.ros.receiver._WaitSet = None")
        node.launch({}, program=program, env=ros_environment)
        node.wait_for_node()
        assert depth_of(node.exchange()) == ONE_METRE
