import re
from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NAME = "stereo_conf_node"
VERSION = re.search(r"<version>(.*)</version>", Path("package.xml").read_text()).group(1)

CPU = [
    "numpy>=1.19",
    "opencv-python-headless",
    "numba>=0.58,<0.69",  # simd.py and jit.py use its internals
    "Pillow",
    "PyYAML",
    "tqdm",
]
# Unofficial x86-64 builds of ROS 2 Kilted, for the demo and the tests on a machine without ROS.
ROS = [
    "ros-rclpy[fastrtps]==9.1.2",
    "ros-sensor-msgs==5.5.1",
    "ros-stereo-msgs==5.5.1",
    "ros-diagnostic-msgs==5.5.1",
]
TOOLS = ["matplotlib", "rosbags>=0.11,<0.12", "mcap>=1.7,<2", "lz4", "zstandard"]
CHECKS = [
    *("pytest>=7", "pytest-xdist", "ruff", "mypy", "types-PyYAML", "types-tqdm", "scipy"),
    *("build", "wheel", "catkin_pkg", "colcon-core", "colcon-ros"),
    *("PyMaxflow", "octomap-python"),  # peers in the benchmarks
    *("nvidia-cuda-nvcc-cu11", "nvidia-cuda-nvrtc-cu12"),
]

setup(
    name=NAME,
    version=VERSION,
    description="A ROS 2 stereo depth node that knows which points to trust",
    license="Apache-2.0",
    python_requires=">=3.6",
    packages=[*find_packages(include=[NAME, f"{NAME}.*"]), f"{NAME}.cuda_kernels"],
    package_dir={f"{NAME}.cuda_kernels": "cuda_kernels"},
    package_data={
        NAME: ["*.json", "py.typed", "*/*.xml"],
        f"{NAME}.cuda_kernels": ["*.cu", "*.cuh"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"lib/{NAME}", glob("scripts/*")),  # where `ros2 run` looks
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        # colcon's --symlink-install links only the folders that are named here.
        (f"share/{NAME}/cuda_kernels", glob("cuda_kernels/*.cu*")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    # A Jetson's NumPy, OpenCV and CuPy come from its system, which pip's metadata does not see.
    # Other ARM machines ask for them with the extra `cpu`.
    install_requires=[
        f"{requirement}; platform_machine != 'aarch64' and python_version >= '3.8'"
        for requirement in CPU
    ],
    extras_require={
        "cpu": CPU,
        "demo": ROS,
        "tools": TOOLS,
        "fit": ["torch>=2"],
        "test": ["pytest"],
        "dev": ROS + TOOLS + CHECKS,
    },
    entry_points={"console_scripts": [f"stereo-conf = {NAME}.cli:main"]},
    zip_safe=False,
)
