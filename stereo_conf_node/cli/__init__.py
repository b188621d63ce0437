"""The `stereo-conf` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import importlib
import sys
from typing import List, Optional

from .. import __version__
from ..errors import StereoError, in_a_line

COMMANDS = {
    "node": "run the ROS 2 node; takes --ros-args",
    "demo": "feed the node from a simulated camera, and draw what comes back",
    "match": "match one pair of image files",
    "bag": "reprocess a bag or a folder of images; needs no ROS",
    "simulate": "write a bag from the simulated camera",
    "evaluate": "measure the confidence against ground truth or a flat wall",
    "fit": "train a confidence model on scenes with ground truth, or migrate an old one",
    "bench": "time this machine against the frame budget",
    "doctor": "check this installation, and say how to fix it",
}
_INSTALL_HINTS = {
    "rclpy": 'source your ROS 2 setup file, or without ROS run `pip install ".[demo]"`',
    "torch": 'run `pip install ".[fit]"`',
    "matplotlib": 'run `pip install ".[tools]"`',
    **dict.fromkeys(("rosbags", "mcap", "lz4", "zstandard"), 'run `pip install ".[tools]"`'),
    **dict.fromkeys(("numpy", "cv2", "yaml"), 'run rosdep, or without ROS `pip install ".[cpu]"`'),
}


def main(arguments: Optional[List[str]] = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        options = _parser(arguments[:1]).parse_args(arguments)
        return options.run(options) or 0
    except (StereoError, OSError) as error:
        print(f"stereo-conf: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        hint = _INSTALL_HINTS.get(str(error.name), f"run `pip install {error.name}`")
        print(f"stereo-conf: this command needs {error.name}: {hint}", file=sys.stderr)
    except ImportError as error:
        print(
            f"stereo-conf: a package is broken ({in_a_line(error)}): run `stereo-conf doctor`",
            file=sys.stderr,
        )
    except KeyboardInterrupt:
        return 130
    return 1


def _parser(chosen: List[str]) -> argparse.ArgumentParser:
    """Only the chosen command is imported, which keeps start-up quick."""
    parser = argparse.ArgumentParser("stereo-conf", description="Stereo depth that you can trust.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", dest="command")
    commands.required = True
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in chosen:
            module = importlib.import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser
