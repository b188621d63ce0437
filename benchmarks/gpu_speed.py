"""A steady frame on a GPU: each kernel's time, the host's, and an estimate for a node on a TX2.

On a simulated GPU the kernels' times are simulated, and the wall clock's mean nothing. The estimate
is the kernels, plus the bytes copied at COPY_RATE, plus ARM_SLOWDOWN times the node's host time on
x86, with no overlap. The host time has two parts. That inside `Matcher.match`, without the upload
and the waits, is measured here. The rest is node_speed.py's `outside_matching_ms`.
"""

import argparse
import statistics
import time
from collections import Counter
from functools import partial
from typing import Any, Callable, Dict, List, Sequence, Tuple
from unittest import mock

import cupy

from stereo_conf_node import Matcher
from stereo_conf_node.backends.cuda import device
from stereo_conf_node.backends.cuda.graph import Node
from stereo_conf_node.cli.options import NODE_SETTINGS, add_settings, given_settings
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.runtime.memory import keep_freed_memory
from stereo_conf_node.simulation import Sensor, furnished_room

COPY_RATE = 3e9  # bytes a second
ARM_SLOWDOWN = 6
ROOM = 1003
SETTLING_FRAMES = 5  # the first ones allocate, and establish the camera's alignment


class ClockedDevice(device.CupyDevice):
    """Notes the CPU time of uploading and waiting, in which a simulated GPU also does its work."""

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
    """Launches a graph's kernels one by one, between events, and counts the bytes copied."""

    def __init__(self) -> None:
        super().__init__()
        self.launches: List[Tuple[str, Any, Any]] = []
        self.copied = 0

    def capture(self, nodes: Sequence[Node]) -> Callable[[], None]:
        def launch_each() -> None:
            for node in nodes:
                before, after = cupy.cuda.Event(), cupy.cuda.Event()
                before.record(self._stream)
                self.launch(node.launch)
                after.record(self._stream)
                self.launches.append((node.launch.kernel, before, after))

        return launch_each

    def upload(self, buffer: Any, host: Any) -> None:
        self.copied += host.nbytes
        super().upload(buffer, host)

    def download(self, *arguments: Any) -> Any:
        host = super().download(*arguments)
        self.copied += host.nbytes
        return host


def steady_match(
    gpu: device.CupyDevice, options: argparse.Namespace, on_device: bool = False
) -> Callable[[], Any]:
    sensor = Sensor(*options.size)
    frame = sensor.capture(furnished_room(ROOM))
    with mock.patch.object(device, "CupyDevice", lambda: gpu):
        matcher = Matcher(**{**given_settings(options), "backend": "cuda"})
    pair = [cupy.asarray(image) if on_device else image for image in (frame.left, frame.right)]
    match = partial(matcher.match, *pair, sensor.camera, options.outputs, on_device=on_device)
    for _ in range(SETTLING_FRAMES):
        match()
    return match


def matching_host_ms(options: argparse.Namespace) -> float:
    """The mean, as the alignment tracker works in batches of frames."""
    gpu = ClockedDevice()
    match = steady_match(gpu, options)
    gpu.elsewhere, started = 0.0, time.thread_time()
    for _ in range(options.frames):
        match()
    return 1000 * (time.thread_time() - started - gpu.elsewhere) / options.frames


def wall_clock_ms(options: argparse.Namespace, on_device: bool) -> float:
    match, seconds = steady_match(device.CupyDevice(), options, on_device), []
    for _ in range(options.frames):
        started = time.perf_counter()
        match()
        seconds.append(time.perf_counter() - started)
    return 1000 * statistics.mean(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--size", type=int, nargs=2, default=(848, 480), metavar=("W", "H"))
    add("--outputs", nargs="+", default=["parallax", "confidence", "points"])
    add("--frames", type=int, default=400, help="to time on the host; a simulator needs fewer")
    add("--wall-clock", action="store_true", help="time whole frames too, for a real GPU")
    add("--outside-ms", type=float, help="node_speed.py's outside_matching_ms")
    add_settings(parser, NODE_SETTINGS)
    options = parser.parse_args()

    keep_freed_memory()  # as the node does
    gpu = WatchedDevice()
    match = steady_match(gpu, options)
    gpu.launches, gpu.copied = [], 0
    match()
    times: Dict[str, float] = Counter()
    for name, before, after in gpu.launches:
        times[name] += cupy.cuda.get_elapsed_time(before, after)
    times["all kernels"] = sum(times.values())
    print(f"{gpu.name}: {len(gpu.launches)} kernels, {gpu.copied / 1e6:.2f} MB copied")
    if options.wall_clock:
        times["frame, host to host"] = wall_clock_ms(options, on_device=False)
        times["frame, on the device"] = wall_clock_ms(options, on_device=True)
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
