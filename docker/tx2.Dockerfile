# Jetson TX2 with JetPack 4.6. Not yet built on a Jetson: see docs/install.md.
ARG BASE=dustynv/ros:humble-ros-base-l4t-r32.7.1
FROM ${BASE}

# CuPy 9.6 is the last release for Python 3.6. It builds in 30 minutes or more, against the CUDA
# that the NVIDIA runtime mounts, so that must be Docker's default runtime.
RUN pip3 install --no-cache-dir fastrlock==0.8.2 \
 && CUPY_NVCC_GENERATE_CODE="arch=compute_62,code=sm_62" pip3 install --no-cache-dir cupy==9.6.0

COPY . /workspace/src/stereo_conf_node
COPY docker/entrypoint /entrypoint
WORKDIR /workspace
RUN /entrypoint colcon build
ENTRYPOINT ["/entrypoint"]
CMD ["ros2", "launch", "stereo_conf_node", "d435.launch.py", "camera:=false"]
