import argparse

from ..ros.main import main


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ros-args",
        nargs=argparse.REMAINDER,
        default=[],
        help="remaps and parameters, such as -r left/image_rect:=/ir1 -p num_disparities:=96",
    )


def run(options: argparse.Namespace) -> int:
    return main(["stereo_conf_node", "--ros-args", *options.ros_args])
