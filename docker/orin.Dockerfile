# Jetson Orin with JetPack 6. Not yet built on a Jetson: see docs/install.md.
ARG BASE=dustynv/ros:humble-ros-base-l4t-r36.3.0
FROM ${BASE}

# NumPy 2 would break the image's cv_bridge. The image names a package index of its own.
RUN env -u PIP_INDEX_URL pip3 install --no-cache-dir "cupy-cuda12x<14" "numpy<1.25" Pillow

COPY . /workspace/src/stereo_conf_node
COPY docker/entrypoint /entrypoint
WORKDIR /workspace
RUN /entrypoint colcon build

# The base image chooses Cyclone DDS, which loses clouds unless the host is tuned for it.
# The container runs as the camera driver's user, who needs a home for the logs and the kernels.
ENV RMW_IMPLEMENTATION=rmw_fastrtps_cpp HOME=/cache ROS_LOG_DIR=/tmp/ros_log
RUN mkdir -m 1777 /cache
ENTRYPOINT ["/entrypoint"]
CMD ["ros2", "launch", "stereo_conf_node", "d435.launch.py", "camera:=false"]
