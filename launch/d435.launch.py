"""A RealSense D435's infrared pair into the node. It takes stereo.launch.py's arguments too."""

import os
from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription
from stereo_conf_node.ros.realsense import driver_version, topic_prefix
from stereo_conf_node.ros.transport import large_message_settings

HERE = Path(__file__).parent
INPUTS = {
    "left_image": "/infra1/image_rect_raw",
    "right_image": "/infra2/image_rect_raw",
    "left_info": "/infra1/camera_info",
    "right_info": "/infra2/camera_info",
}


def generate_launch_description():
    prefix = LaunchConfiguration("camera_topics")
    return LaunchDescription(
        [
            DeclareLaunchArgument("camera", default_value="true", description="Start the driver"),
            DeclareLaunchArgument(
                "camera_topics",
                default_value=topic_prefix(driver_version(os.environ)),
                description="/camera for realsense-ros before 4.55, and /camera/camera since",
            ),
            *(
                DeclareLaunchArgument(name, default_value=[prefix, topic])
                for name, topic in INPUTS.items()
            ),
            Node(
                package="realsense2_camera",
                executable="realsense2_camera_node",
                namespace="camera",
                name="camera",
                parameters=[str(HERE.parent / "config" / "d435_camera.yaml")],
                additional_env=large_message_settings(),
                output="screen",
                condition=IfCondition(LaunchConfiguration("camera")),
            ),
            IncludeLaunchDescription(PythonLaunchDescriptionSource(str(HERE / "stereo.launch.py"))),
        ]
    )
