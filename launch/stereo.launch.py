"""The node on any stereo pair, with optional recording and RViz."""

import os
from pathlib import Path

from launch.actions import DeclareLaunchArgument, EmitEvent, ExecuteProcess, OpaqueFunction
from launch.events import matches_action
from launch.events.process import ShutdownProcess
from launch_ros.actions import Node

from launch import LaunchDescription
from stereo_conf_node.ros.exit_status import BAD_PARAMETER
from stereo_conf_node.ros.transport import distribution, large_message_settings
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
    "projector_frames": ("", "all or lit; by default as in params_file"),
    "params_file": (str(CONFIG / "default.yaml"), "The node's parameters"),
    "use_sim_time": ("false", "Take the time from /clock"),
    "record": ("false", "Record the inputs and TF to a bag"),
    "record_outputs": ("false", "Record the outputs too"),
    "record_to": ("", "The bag's folder; by default it is named by the time"),
    "rviz": ("false", "Show the cloud"),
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
    chosen = {name: given[name] for name in ("image_transport", "projector_frames") if given[name]}
    actions = [
        Node(
            package="stereo_conf_node",
            executable="stereo_conf_node",
            namespace=namespace,
            parameters=[params_file, {**clock, **chosen}],
            remappings=[(topic, given[name]) for name, topic in INPUTS.items()],
            output="screen",
            respawn=True,
            respawn_delay=2.0,
            on_exit=give_up_on_a_bad_parameter,
        )
    ]
    if is_on("record") or is_on("record_outputs"):
        suffix = "/compressed" if given["image_transport"] == "compressed" else ""
        topics = [given["left_image"] + suffix, given["right_image"] + suffix]
        topics += [given["left_info"], given["right_info"], "/tf", "/tf_static"]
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
                additional_env=large_message_settings(),
            )
        )
    return actions


def give_up_on_a_bad_parameter(exited, _context):
    """A process that is told to shut down is not respawned. The rest of the launch goes on."""
    if exited.returncode != BAD_PARAMETER:
        return None
    return EmitEvent(event=ShutdownProcess(process_matcher=matches_action(exited.action)))


def recorder(topics, folder):
    distro, command = distribution(os.environ), ["ros2", "bag", "record"]
    # Foxy counts its cache in messages, and never writes what is left in it.
    command += ["--max-cache-size", str(RECORDER_CACHE)] if distro > "foxy" else []
    command += ["--output", os.path.expanduser(folder)] if folder else []
    command += ["--topics"] if distro >= "jazzy" else []
    return ExecuteProcess(
        cmd=command + topics,
        additional_env=large_message_settings(),
        output="screen",
        sigterm_timeout="30",
    )
