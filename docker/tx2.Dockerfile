# Jetson TX2 with JetPack 4.6. Not yet built on a Jetson: see docs/install.md.
ARG BASE=dustynv/ros:humble-ros-base-l4t-r32.7.1
FROM ${BASE}

# Without this, NumPy 1.19.5 dies of an illegal instruction on a Jetson.
ENV OPENBLAS_CORETYPE=ARMV8

# CuPy 9.6 is the last release for Python 3.6. It builds in 30 minutes or more, against the CUDA
# that the NVIDIA runtime mounts, so that must be Docker's default runtime.
RUN pip3 install --no-cache-dir fastrlock==0.8.2 Pillow==8.4.0 \
 && CUPY_NVCC_GENERATE_CODE="arch=compute_62,code=sm_62" pip3 install --no-cache-dir cupy==9.6.0

COPY . /workspace/src/stereo_conf_node
COPY docker/entrypoint /entrypoint
WORKDIR /workspace
RUN /entrypoint colcon build

# The base image chooses Cyclone DDS, which loses clouds unless the host is tuned for it.
# The container runs as the camera driver's user, who needs a home for the logs and the kernels.
ENV RMW_IMPLEMENTATION=rmw_fastrtps_cpp HOME=/cache ROS_LOG_DIR=/tmp/ros_log
RUN mkdir -m 1777 /cache
ENTRYPOINT ["/entrypoint"]
# A TX2 runs only the realsense-ros versions before 4.55.
CMD ["ros2", "launch", "stereo_conf_node", "d435.launch.py", "camera:=false", "camera_topics:=/camera"]
