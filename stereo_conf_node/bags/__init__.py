"""Reprocessing and simulating recordings, on the rosbags library and without ROS."""
