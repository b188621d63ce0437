"""octomap_server on the node's cloud. Run it beside one of the other launch files."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription
from stereo_conf_node.ros.transport import large_message_settings

ARGUMENTS = {
    "cloud": ("/map_points", "The node's thinned cloud"),
    "map_frame": ("odom", "The fixed frame of the map"),
    "base_frame": ("base_link", "The robot's frame"),
    "use_sim_time": ("false", "Take the time from /clock; true for a replay"),
}


def generate_launch_description():
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    frames = {
        "frame_id": LaunchConfiguration("map_frame"),
        "base_frame_id": LaunchConfiguration("base_frame"),
        "use_sim_time": LaunchConfiguration("use_sim_time"),
    }
    server = Node(
        package="octomap_server",
        executable="octomap_server_node",
        parameters=[str(Path(__file__).parents[1] / "config" / "octomap.yaml"), frames],
        remappings=[("cloud_in", LaunchConfiguration("cloud"))],
        additional_env=large_message_settings(),  # under Cyclone DDS, the subscriber's count
        output="screen",
    )
    return LaunchDescription([*declared, server])
