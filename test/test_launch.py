"""The launch files and the example, wherever upstream's packages import."""

import contextlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.pairs import ROOT

from stereo_conf_node.formats.parameter_files import read_parameter_file
from stereo_conf_node.ros import realsense
from stereo_conf_node.stream.parameters import Parameters


def test_the_parameter_files_load():
    yaml = pytest.importorskip("yaml")
    assert Parameters().changed(read_parameter_file(ROOT / "config/default.yaml")) == Parameters()
    for name in "best40", "clean", "dense", "passive":
        values = read_parameter_file(ROOT / f"config/{name}.yaml")
        assert Parameters().changed(values).by_name().items() >= values.items() > set()
    assert all(isinstance(yaml.safe_load(f.read_text()), dict) for f in (ROOT / "config").iterdir())


def started(name, **arguments):
    """The processes that a launch file would start, and its launch context."""
    pytest.importorskip("launch_ros")
    from launch.actions import ExecuteProcess
    from launch_ros.actions import Node

    from launch import LaunchContext

    spec = importlib.util.spec_from_file_location(name, ROOT / "launch" / f"{name}.launch.py")
    module, context = importlib.util.module_from_spec(spec), LaunchContext()
    spec.loader.exec_module(module)
    context.launch_configurations.update(arguments)

    def visit(entity):
        if isinstance(entity, ExecuteProcess):
            if isinstance(entity, Node):
                entity._perform_substitutions(context)
            else:
                entity.words = ["".join(map(context.perform_substitution, w)) for w in entity.cmd]
            return [entity] if not entity.condition or entity.condition.evaluate(context) else []
        return [found for child in entity.visit(context) or [] for found in visit(child)]

    return visit(module.generate_launch_description()), context


def parameters_of(node):
    """Later files win."""
    merged, yaml = {}, pytest.importorskip("yaml")
    for file, _ in node._Node__expanded_parameter_arguments:
        (section,) = yaml.safe_load(Path(file).read_text()).values()
        merged.update(section["ros__parameters"])
    return merged


def install(prefix, package, files):
    """Puts a package where ament looks."""
    for name, text in {f"share/ament_index/resource_index/packages/{package}": "", **files}.items():
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_text(text)
        (prefix / name).chmod(0o755)


@pytest.mark.parametrize(
    ("version", "prefix"), [("4.51.1", "/camera"), ("4.55.1", "/camera/camera")]
)
def test_d435_follows_the_installed_driver(tmp_path, monkeypatch, version, prefix):
    manifest = {"share/realsense2_camera/package.xml": f"<version>{version}</version>"}
    install(tmp_path, "realsense2_camera", manifest)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=":")
    assert realsense.topic_prefix(realsense.driver_version(os.environ)) == prefix
    if importlib.util.find_spec("launch_ros"):
        (*_, recorder), _ = started("d435", record="true")
        assert f"{prefix}/infra2/camera_info" in recorder.words


@pytest.mark.parametrize(("distro", "caches"), [("foxy", False), ("humble", True)])
def test_foxy_records_without_a_cache(monkeypatch, distro, caches):
    monkeypatch.setenv("ROS_DISTRO", distro)
    (_, recorder), _ = started("stereo", record="true")
    assert ("--max-cache-size" in recorder.words) == caches


def run_launch(name, folder, **arguments):
    script = (
        "import launch, sys; service = launch.LaunchService()\n"
        f"service.context.launch_configurations.update({arguments})\n"
        "source = launch.launch_description_sources.PythonLaunchDescriptionSource(sys.argv[1])\n"
        "service.include_launch_description(source.get_launch_description(service.context))\n"
        "service.run()"
    )
    subprocess.run(
        [sys.executable, "-c", script, str(ROOT / f"launch/{name}.launch.py")],
        env=dict(os.environ, ROS_LOG_DIR=str(folder)),
        cwd=folder,
        timeout=60,
    )


def test_a_fault_is_restarted_and_a_bad_parameter_is_not(tmp_path, monkeypatch):
    pytest.importorskip("launch_ros")
    starts = tmp_path / "starts"
    node = f"#!/bin/sh\necho >> {starts}\nexit $(wc -l < {starts})\n"  # 1 at first, and then 2
    install(tmp_path, "stereo_conf_node", {"lib/stereo_conf_node/stereo_conf_node": node})
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=":")
    run_launch("stereo", tmp_path)
    assert len(starts.read_text()) == 2


def test_the_nav2_layer_stands_beside_the_lidars():
    yaml = pytest.importorskip("yaml")
    file = yaml.safe_load((ROOT / "config/nav2_voxel_layer.yaml").read_text())
    ours = file["local_costmap"]["local_costmap"]["ros__parameters"]
    assert set(ours) == {"plugins", "stereo_layer"}
    assert ours["plugins"] == ["voxel_layer", "stereo_layer", "inflation_layer"]
    layer = ours["stereo_layer"]
    assert {layer[name]["topic"] for name in layer["observation_sources"].split()} == {
        "/map_points"
    }
    top = layer["origin_z"] + layer["z_resolution"] * layer["z_voxels"]
    assert top > layer["max_obstacle_height"] > 1.8 and layer["stereo"]["expected_update_rate"] > 0


def test_d435_records_its_infrared_topics():
    (camera, node, recorder), _ = started("d435", record_outputs="true", namespace="front")
    assert (camera.node_package, node.node_package) == ("realsense2_camera", "stereo_conf_node")
    assert {"/camera/camera/infra2/image_rect_raw", "/tf_static", "/front/points2"} <= set(
        recorder.words
    )


def test_two_d435s_share_no_name():
    (front, node), context = started("d435", camera_name="front", serial_no="0123")
    assert (front.node_name, node.expanded_node_namespace) == ("/front/front", "/front")
    assert (
        "left/image_rect",
        "/front/front/infra1/image_rect_raw",
    ) in node.expanded_remapping_rules
    chosen = parameters_of(front)
    assert (chosen["camera_name"], chosen["serial_no"]) == ("front", "_0123")
    assert not any(chosen[f"enable_{sensor}"] for sensor in ("gyro", "accel", "motion"))
    assert not {"left_image", "namespace"} & set(context.launch_configurations)


def test_an_alternating_projector():
    (camera, node), _ = started("d435", projector="alternating")
    assert parameters_of(camera)["depth_module.emitter_on_off"] is True
    assert parameters_of(node)["projector_frames"] == "lit"
    with pytest.raises(ValueError, match="projector is 'off'"):
        started("d435", projector="off")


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


def test_replay_resumes_the_player_only_after_the_node_has_heard_it(tmp_path, monkeypatch):
    pytest.importorskip("launch_ros")
    pytest.importorskip("rosbags")
    from support.bags import record

    events, words = tmp_path / "events", "both image topics have a publisher"
    assert words in (ROOT / "stereo_conf_node/ros/camera_feed.py").read_text()
    node = f"#!/bin/sh\nsleep 1.5\necho heard >> {events}\necho {words} >&2\nexit 2\n"
    programs = {"lib/stereo_conf_node/stereo_conf_node": node}
    programs["bin/ros2"] = f'#!/bin/sh\necho "$@" >> {events}\n'
    install(tmp_path, "stereo_conf_node", programs)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    run_launch("replay", tmp_path, bag=str(record(tmp_path / "bag")))
    play, heard, resume = events.read_text().splitlines()
    assert "--start-paused" in play and heard == "heard" and "/rosbag2_player/resume" in resume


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
