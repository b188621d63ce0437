"""Reprocessing and simulating recordings, without ROS."""
