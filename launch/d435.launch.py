"""A RealSense D435's infrared pair into the node. It takes stereo.launch.py's arguments too."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription
from stereo_conf_node.ros.transport import large_message_settings

HERE = Path(__file__).parent
INPUTS = {
    "left_image": "/camera/camera/infra1/image_rect_raw",
    "right_image": "/camera/camera/infra2/image_rect_raw",
    "left_info": "/camera/camera/infra1/camera_info",
    "right_info": "/camera/camera/infra2/camera_info",
}


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("camera", default_value="true", description="Start the driver"),
            *(DeclareLaunchArgument(name, default_value=topic) for name, topic in INPUTS.items()),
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
