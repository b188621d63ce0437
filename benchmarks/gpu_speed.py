"""Each CUDA kernel's time in a steady frame, by CUDA's events, and an estimate for a whole node.

On a simulated GPU the times are simulated. The estimate is for a Jetson TX2: kernels, plus the
bytes copied at COPY_RATE, plus ARM_SLOWDOWN times the node's host time on x86, with no overlap.
"""

import argparse
from collections import Counter
from typing import Any, Dict, List, Sequence, Tuple
from unittest import mock

import cupy

from stereo_conf_node import Matcher
from stereo_conf_node.backends.cuda import device
from stereo_conf_node.cli.options import NODE_SETTINGS, add_settings, given_settings
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.simulation import Sensor, furnished_room

COPY_RATE = 3e9  # bytes a second
ARM_SLOWDOWN = 6
ROOM = 1003


class WatchedDevice(device.CupyDevice):
    def __init__(self) -> None:
        super().__init__()
        self.launches: List[Tuple[str, Any, Any]] = []
        self.copied = 0

    def compile(self, source: str) -> Dict[str, Any]:
        return {name: self._timed(name, one) for name, one in super().compile(source).items()}

    def _timed(self, name: str, kernel: Any) -> Any:
        def launch(*arguments: Any) -> None:
            before, after = cupy.cuda.Event(), cupy.cuda.Event()
            before.record()
            kernel(*arguments)
            after.record()
            self.launches.append((name, before, after))

        return launch

    def upload(self, buffer: Any, host: Any) -> None:
        self.copied += host.nbytes
        super().upload(buffer, host)

    def download(self, *arguments: Any) -> Any:
        host = super().download(*arguments)
        self.copied += host.nbytes
        return host


def steady_frame(sensor: Sensor, outputs: Sequence[str], settings: Dict[str, Any]) -> WatchedDevice:
    gpu, frame = WatchedDevice(), sensor.capture(furnished_room(ROOM))
    with mock.patch.object(device, "CupyDevice", lambda: gpu):
        matcher = Matcher(**{**settings, "backend": "cuda"})
    for _ in range(2):  # the first frame also allocates, and checks the camera
        gpu.launches, gpu.copied = [], 0
        matcher.match(frame.left, frame.right, sensor.camera, outputs)
    return gpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=2, default=(848, 480), metavar=("W", "H"))
    parser.add_argument("--outputs", nargs="+", default=["disparity", "confidence", "points"])
    parser.add_argument("--host-ms", type=float, help="the node's own time, from node_speed.py")
    add_settings(parser, NODE_SETTINGS)
    options = parser.parse_args()

    gpu = steady_frame(Sensor(*options.size), options.outputs, given_settings(options))
    times: Dict[str, float] = Counter()
    for name, before, after in gpu.launches:
        times[name] += cupy.cuda.get_elapsed_time(before, after)
    times["all kernels"] = sum(times.values())
    print(f"{gpu.name}: {len(gpu.launches)} launches, {gpu.copied / 1e6:.2f} MB copied")
    if options.host_ms:
        times["copies, estimated"] = 1000 * gpu.copied / COPY_RATE
        times["host, estimated"] = ARM_SLOWDOWN * options.host_ms
        times["whole node, ESTIMATED"] = (
            times["all kernels"] + times["copies, estimated"] + times["host, estimated"]
        )
    print(as_text({name: {"ms": float(ms)} for name, ms in times.items()}))


if __name__ == "__main__":
    main()
