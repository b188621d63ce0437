"""Each CUDA kernel's time in a steady frame, by CUDA's events, and an estimate for a whole node.

On a simulated GPU the times are simulated. The estimate is for a Jetson TX2: kernels, plus the
bytes copied at COPY_RATE, plus ARM_SLOWDOWN times the node's host time on x86, with no overlap.
The host time has two parts. That inside `Matcher.match`, with CuPy's launches but without the
copies and waits, is measured here. The rest is node_speed.py's `outside_matching_ms`.
"""

import argparse
import statistics
import time
from collections import Counter
from functools import partial
from typing import Any, Callable, Dict, List, Tuple
from unittest import mock

import cupy

from stereo_conf_node import Matcher
from stereo_conf_node.backends.cuda import device
from stereo_conf_node.cli.options import NODE_SETTINGS, add_settings, given_settings
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.runtime.memory import keep_freed_memory
from stereo_conf_node.simulation import Sensor, furnished_room

COPY_RATE = 3e9  # bytes a second
ARM_SLOWDOWN = 6
ROOM = 1003
TIMED_FRAMES = 9


class ClockedDevice(device.CupyDevice):
    """Notes the CPU time of copying and waiting, in which a simulated GPU also does its work."""

    elsewhere = 0.0

    def upload(self, buffer: Any, host: Any) -> None:
        self._clock(super().upload, buffer, host)

    def wait(self) -> None:
        self._clock(super().wait)

    def _clock(self, call: Callable[..., None], *arguments: Any) -> None:
        started = time.thread_time()
        call(*arguments)
        self.elsewhere += time.thread_time() - started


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


def framer(gpu: device.CupyDevice, options: argparse.Namespace) -> Callable[[], Any]:
    """Returns what matches a steady frame: the first also allocates, and checks the camera."""
    sensor = Sensor(*options.size)
    frame = sensor.capture(furnished_room(ROOM))
    with mock.patch.object(device, "CupyDevice", lambda: gpu):
        matcher = Matcher(**{**given_settings(options), "backend": "cuda"})
    match = partial(matcher.match, frame.left, frame.right, sensor.camera, options.outputs)
    match()
    return match


def matching_host_ms(options: argparse.Namespace) -> float:
    gpu, seconds = ClockedDevice(), []
    match = framer(gpu, options)
    for _ in range(TIMED_FRAMES):
        gpu.elsewhere, started = 0.0, time.thread_time()
        match()
        seconds.append(time.thread_time() - started - gpu.elsewhere)
    return 1000 * statistics.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, nargs=2, default=(848, 480), metavar=("W", "H"))
    parser.add_argument("--outputs", nargs="+", default=["parallax", "confidence", "points"])
    parser.add_argument("--outside-ms", type=float, help="node_speed.py's outside_matching_ms")
    add_settings(parser, NODE_SETTINGS)
    options = parser.parse_args()

    keep_freed_memory()  # as the node does
    gpu = WatchedDevice()
    match = framer(gpu, options)
    gpu.launches, gpu.copied = [], 0
    match()
    times: Dict[str, float] = Counter()
    for name, before, after in gpu.launches:
        times[name] += cupy.cuda.get_elapsed_time(before, after)
    times["all kernels"] = sum(times.values())
    print(f"{gpu.name}: {len(gpu.launches)} launches, {gpu.copied / 1e6:.2f} MB copied")
    if options.outside_ms:
        times["x86 host, in matching"] = matching_host_ms(options)
        times["x86 host, in all"] = times["x86 host, in matching"] + options.outside_ms
        times["copies, estimated"] = 1000 * gpu.copied / COPY_RATE
        times["host, estimated"] = ARM_SLOWDOWN * times["x86 host, in all"]
        times["whole node, ESTIMATED"] = (
            times["all kernels"] + times["copies, estimated"] + times["host, estimated"]
        )
    print(as_text({name: {"ms": float(ms)} for name, ms in times.items()}))


if __name__ == "__main__":
    main()
