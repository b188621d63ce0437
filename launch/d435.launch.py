"""A RealSense D435's infrared pair into the node. It takes stereo.launch.py's arguments too."""

import os
import re
from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from launch import LaunchDescription
from stereo_conf_node.ros.realsense import DEFAULT_NAME, driver_version, topic_prefix
from stereo_conf_node.ros.transport import large_message_settings

HERE = Path(__file__).parent
CONFIG = HERE.parent / "config"
INPUTS = {
    "left_image": "/infra1/image_rect_raw",
    "right_image": "/infra2/image_rect_raw",
    "left_info": "/infra1/camera_info",
    "right_info": "/infra2/camera_info",
}
ARGUMENTS = {
    "camera": ("true", "Start the driver"),
    "camera_name": (DEFAULT_NAME, "Of the driver and its frames; another is also the namespace"),
    "serial_no": ("", "Which camera to open; by default any"),
    "camera_topics": ("", "Where the driver publishes; by default as its version does"),
    "projector": ("on", "on, or alternating to give odometry the dark frames"),
}


def generate_launch_description():
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def start(context):
    given = context.launch_configurations
    name, projector = given["camera_name"], given["projector"]
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise ValueError(f"camera_name is {name!r}: use a letter, then letters, digits or _")
    if projector not in ("on", "alternating"):
        raise ValueError(f"projector is {projector!r}: give on or alternating")

    prefix = given["camera_topics"] or topic_prefix(driver_version(os.environ), name)
    defaults = {argument: prefix + topic for argument, topic in INPUTS.items()}
    defaults.update(namespace="" if name == DEFAULT_NAME else name, fixed_frame=f"{name}_link")
    files = ["d435_camera.yaml"]
    if projector == "alternating":
        files.append("d435_alternating.yaml")
        defaults.update(projector_frames="lit")
    # The driver drops a leading underscore, which keeps the digits from being read as a number.
    identity = {"camera_name": name, "serial_no": "_" + given["serial_no"].strip("_'\"")}
    driver = Node(
        package="realsense2_camera",
        executable="realsense2_camera_node",
        namespace=name,
        name=name,
        parameters=[*(str(CONFIG / file) for file in files), identity],
        additional_env=large_message_settings(),
        output="screen",
        condition=IfCondition(given["camera"]),
    )
    node = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(HERE / "stereo.launch.py")),
        launch_arguments=[(key, given.get(key, value)) for key, value in defaults.items()],
    )
    # The group keeps this camera's topics from becoming the defaults of a second one.
    return [driver, GroupAction([node])]
