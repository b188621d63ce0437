"""The node on any stereo pair, with optional recording and RViz."""

import os
from pathlib import Path

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchDescription
from stereo_conf_node.ros.transport import distribution
from stereo_conf_node.stream.messages import TOPICS

CONFIG = Path(__file__).parents[1] / "config"
INPUTS = {
    "left_image": "left/image_rect",
    "right_image": "right/image_rect",
    "left_info": "left/camera_info",
    "right_info": "right/camera_info",
}
ARGUMENTS = {
    "namespace": ("", "Namespace of the node and its outputs"),
    **{name: (topic, "Input topic") for name, topic in INPUTS.items()},
    "image_transport": ("", "raw or compressed; by default as in params_file"),
    "params_file": (str(CONFIG / "default.yaml"), "The node's parameters"),
    "use_sim_time": ("false", "Take the time from /clock"),
    "record": ("false", "Record the inputs and TF to a bag"),
    "record_outputs": ("false", "Record the outputs too"),
    "record_to": ("", "The bag's folder; by default it is named by the time"),
    "rviz": ("false", "Show the cloud, coloured by confidence"),
    "fixed_frame": ("camera_link", "RViz's fixed frame"),
}
RECORDER_CACHE = 512 << 20  # bytes: rides out several seconds of a stalled disk


def generate_launch_description():
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def start(context):
    given = context.launch_configurations
    namespace, params_file = (
        "/" + given["namespace"].strip("/"),
        os.path.expanduser(given["params_file"]),
    )
    if not os.path.isfile(params_file):  # launch_ros would only warn, and run on defaults
        raise FileNotFoundError(f"params_file is {params_file}, which is not a file")

    def is_on(name):
        return given[name].lower() in ("true", "1")

    clock = {"use_sim_time": is_on("use_sim_time")}
    transport = {"image_transport": given["image_transport"]} if given["image_transport"] else {}
    actions = [
        Node(
            package="stereo_conf_node",
            executable="stereo_conf_node",
            namespace=namespace,
            parameters=[params_file, {**clock, **transport}],
            remappings=[(topic, given[name]) for name, topic in INPUTS.items()],
            output="screen",
            respawn=True,
            respawn_delay=2.0,
        )
    ]
    if is_on("record") or is_on("record_outputs"):
        suffix = "/compressed" if given["image_transport"] == "compressed" else ""
        topics = [given[name] + suffix * name.endswith("image") for name in INPUTS]
        topics += ["/tf", "/tf_static"]
        topics += [*TOPICS, "/diagnostics"] if is_on("record_outputs") else []
        actions.append(recorder([os.path.join(namespace, t) for t in topics], given["record_to"]))
    if is_on("rviz"):
        view = ["-d", str(CONFIG / "cloud.rviz"), "-f", given["fixed_frame"]]
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=namespace,
                arguments=view,
                parameters=[clock],
            )
        )
    return actions


def recorder(topics, folder):
    command = ["ros2", "bag", "record", "--max-cache-size", str(RECORDER_CACHE)]
    command += ["--output", os.path.expanduser(folder)] if folder else []
    command += ["--topics"] if distribution(os.environ) >= "jazzy" else []
    return ExecuteProcess(cmd=command + topics, output="screen", sigterm_timeout="30")
