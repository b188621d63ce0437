"""Plays a bag through the node on simulated time. It takes stereo.launch.py's arguments too."""

import os
from pathlib import Path

import yaml
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
    TimerAction,
)
from launch.event_handlers import OnProcessIO
from launch.launch_description_sources import PythonLaunchDescriptionSource

from launch import LaunchDescription
from stereo_conf_node.bags.topics import find_stereo_topics
from stereo_conf_node.ros.transport import large_message_settings

IMAGES = ("left_image", "right_image")
INPUTS = (*IMAGES, "left_info", "right_info")
RESUME = ["ros2", "service", "call", "/rosbag2_player/resume", "rosbag2_interfaces/srv/Resume"]
DISCOVERY_MARGIN = 1.0  # seconds, in which the player also finds the node


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="The bag's folder"),
            DeclareLaunchArgument("rate", default_value="1.0", description="Playback speed"),
            OpaqueFunction(function=start),
        ]
    )


def start(context):
    given = context.launch_configurations
    bag = Path(given["bag"]).expanduser()
    metadata = yaml.safe_load((bag / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
    listed = [entry["topic_metadata"] for entry in metadata["topics_with_message_count"]]
    types = {topic["name"]: topic["type"] for topic in listed}
    found = find_stereo_topics(types, [given.get(name) for name in INPUTS], "{}:=")
    inputs = {name: topic for name, topic in zip(INPUTS, found) if topic}

    # Outputs recorded in the bag would mix with the live ones, so only the inputs play.
    command = ["ros2", "bag", "play", str(bag), "--clock", "--start-paused"]
    command += ["--rate", given["rate"], "--topics", *inputs.values(), "/tf", "/tf_static"]
    player = ExecuteProcess(cmd=command, additional_env=large_message_settings(), output="screen")
    waiting = [TimerAction(period=DISCOVERY_MARGIN, actions=[ExecuteProcess(cmd=RESUME)])]

    def play_once_ready(event):
        is_heard = b"both image topics have a publisher" in event.text
        return waiting.pop() if waiting and is_heard else None

    if found.left_image.endswith("/compressed"):
        inputs.update({name: os.path.dirname(inputs[name]) for name in IMAGES})
        inputs["image_transport"] = "compressed"
    node = PythonLaunchDescriptionSource(
        os.path.join(os.path.dirname(__file__), "stereo.launch.py")
    )
    return [
        RegisterEventHandler(OnProcessIO(on_stdout=play_once_ready, on_stderr=play_once_ready)),
        IncludeLaunchDescription(
            node, launch_arguments=[*inputs.items(), ("use_sim_time", "true")]
        ),
        player,
    ]
