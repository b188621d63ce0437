"""The ROS 2 node. Only this package and the demo import rclpy."""
