"""From ROS messages to ROS messages, without importing ROS: the node and the bag tool share it."""
