"""The launch files and the example, wherever upstream's packages import."""

import contextlib
import importlib.util
import subprocess
import sys

import pytest
from support.pairs import ROOT

from stereo_conf_node.formats.parameter_files import read_parameter_file
from stereo_conf_node.stream.parameters import Parameters


def test_the_parameter_files_load():
    yaml = pytest.importorskip("yaml")
    assert Parameters().changed(read_parameter_file(ROOT / "config/default.yaml")) == Parameters()
    assert (
        Parameters()
        .changed(read_parameter_file(ROOT / "config/best40.yaml"))
        .settings.keep_fraction
        == 0.4
    )
    assert all(isinstance(yaml.safe_load(f.read_text()), dict) for f in (ROOT / "config").iterdir())


def started(name, **arguments):
    """The processes that a launch file would start, and its launch context."""
    pytest.importorskip("launch_ros")
    from launch.actions import ExecuteProcess

    from launch import LaunchContext

    spec = importlib.util.spec_from_file_location(name, ROOT / "launch" / f"{name}.launch.py")
    module, context = importlib.util.module_from_spec(spec), LaunchContext()
    spec.loader.exec_module(module)
    context.launch_configurations.update(arguments)

    def visit(entity):
        if isinstance(entity, ExecuteProcess):
            return [entity] if not entity.condition or entity.condition.evaluate(context) else []
        return [found for child in entity.visit(context) or [] for found in visit(child)]

    return visit(module.generate_launch_description()), context


def test_d435_records_its_infrared_topics():
    (camera, node, recorder), context = started("d435", record_outputs="true", namespace="front")
    assert (camera.node_package, node.node_package) == ("realsense2_camera", "stereo_conf_node")
    words = ["".join(map(context.perform_substitution, word)) for word in recorder.cmd]
    assert {"/camera/camera/infra2/image_rect_raw", "/tf_static", "/front/points2"} <= set(words)


def test_rviz_and_mapping():
    assert [p.node_package for p in started("stereo", rviz="true")[0]] == [
        "stereo_conf_node",
        "rviz2",
    ]
    assert [p.node_package for p in started("mapping")[0]] == ["octomap_server"]


def test_a_missing_parameter_file_stops_the_launch():
    with pytest.raises(FileNotFoundError, match="params_file is nowhere"):
        started("stereo", params_file="nowhere")


def test_replay_finds_the_topics_and_uses_simulated_time(tmp_path):
    pytest.importorskip("rosbags")
    from stereo_conf_node.cli import main

    main(["simulate", str(tmp_path / "bag"), "--frames", "1"])
    given = started("replay", bag=str(tmp_path / "bag"))[1].launch_configurations
    assert (given["right_info"], given["use_sim_time"]) == ("/right/camera_info", "true")


def test_the_example_subscriber(start_node, ros_environment, tmp_path):
    pytest.importorskip("cv_bridge")
    pytest.importorskip("sensor_msgs_py")
    node, log = start_node(), tmp_path / "example.log"
    command = [sys.executable, ROOT / "scripts/example_subscriber", "--ros-args"]
    with contextlib.ExitStack() as stack:
        command += ["-r", f"__ns:={node.namespace}"]
        example = subprocess.Popen(
            command, env=ros_environment, stderr=stack.enter_context(log.open("w"))
        )
        stack.callback(example.wait)
        stack.callback(example.terminate)
        lines = ("median depth 1.00 m", "points; the nearest is 0.9")
        assert node.spin(20, lambda: node.exchange() and all(s in log.read_text() for s in lines))
