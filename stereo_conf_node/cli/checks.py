"""Checks of an installation. Each finding says what is so and, if that is bad, what to do."""

import importlib.util
import os
import platform
import shutil
import zlib
from pathlib import Path
from typing import Iterator, NamedTuple, Optional, Tuple

import cv2
import numpy as np

from .. import __version__
from ..camera import Camera
from ..errors import BackendError
from ..evaluation.timing import WITH_CLOUD, benchmark
from ..matcher import Matcher
from ..ros.transport import distribution, large_message_settings
from ..simulation import DEMO_ROOM, Sensor, furnished_room
from ..stream.parameters import Options

OK, WARN, FAIL = "ok", "WARN", "FAIL"
# Of known_pair() with the built-in model. A test holds it to the NumPy oracle's.
KNOWN_CHECKSUM = 0x293EE857
_SHARED_MEMORY_NEEDED = 128e6  # bytes: a 32 MB segment each for the camera, node and a player


class Finding(NamedTuple):
    verdict: str
    subject: str
    fact: str
    fix: str = ""


def examine() -> Iterator[Finding]:
    versions = (
        f"Python {platform.python_version()}, NumPy {np.__version__}, OpenCV {cv2.__version__}"
    )
    yield Finding(OK, "system", f"stereo_conf_node {__version__}, {platform.machine()}, {versions}")
    yield from check_ros()
    yield check_shared_memory(Path("/dev/shm"))
    yield from check_jetson(Path("/"))
    yield from check_matcher(on_jetson=_gpu_clock_folder(Path("/")) is not None)


def check_ros() -> Iterator[Finding]:
    needed = ("rclpy", "sensor_msgs", "stereo_msgs", "diagnostic_msgs")
    missing = [name for name in needed if not importlib.util.find_spec(name)]
    if missing:
        fix = 'source the ROS 2 setup file and run rosdep, or `pip install ".[demo]"`'
        yield Finding(FAIL, "ROS", f"cannot import {', '.join(missing)}", fix)
        return
    from ..ros.main import middleware

    names = sorted(n for n in os.environ if n.startswith(("ROS_", "RMW_", "FAST", "CYCLONE")))
    yield Finding(
        OK, "ROS", " ".join([distribution(os.environ), *(f"{n}={os.environ[n]}" for n in names)])
    )
    if "fastrtps" not in middleware():
        fix = "for large messages, raise net.core.rmem_max and the DDS's receive buffer"
        yield Finding(WARN, "DDS", middleware(), fix)
    elif not large_message_settings():
        fix = "give its shared-memory transport a segment_size of 32 MB, or unset it"
        yield Finding(WARN, "DDS", f"{middleware()}, with a profile of your own", fix)
    else:
        yield Finding(OK, "DDS", f"{middleware()}, with the node's profile for large messages")


def check_shared_memory(folder: Path) -> Finding:
    free = shutil.disk_usage(folder).free if folder.is_dir() else 0
    fact = f"{free / 1e6:.0f} MB free in {folder}"
    if free >= _SHARED_MEMORY_NEEDED:
        return Finding(OK, "shared memory", fact)
    fix = "run containers with --ipc=host, and clear leftovers with `fastdds shm clean`"
    return Finding(WARN, "shared memory", fact, fix)


def check_jetson(root: Path) -> Iterator[Finding]:
    folder = _gpu_clock_folder(root)
    if not folder:
        return
    lowest, highest, fastest = (
        max(map(int, (folder / name).read_text().split())) / 1e6
        for name in ("min_freq", "max_freq", "available_frequencies")
    )
    status = root / "var/lib/nvpmodel/status"
    mode = status.read_text().split()[0] if status.exists() else "mode unknown"
    fact = f"{mode}; the GPU may run at {highest:.0f} of {fastest:.0f} MHz"
    slowed = highest < fastest
    yield Finding(
        WARN if slowed else OK, "power mode", fact, "choose MAXN: sudo nvpmodel -m 0" * slowed
    )
    scaling = lowest < highest
    fact = f"the GPU's clock ranges from {lowest:.0f} to {highest:.0f} MHz"
    yield Finding(WARN if scaling else OK, "clocks", fact, "sudo jetson_clocks" * scaling)


def check_matcher(on_jetson: bool) -> Iterator[Finding]:
    try:
        matcher = Matcher()
    except BackendError as error:
        yield Finding(FAIL, "back end", str(error))
        return
    on_cpu = FAIL if on_jetson else WARN
    yield Finding(
        OK if matcher.backend == "cuda" else on_cpu, "back end", matcher.engine.description
    )

    found = checksum(matcher.match(*known_pair(), KNOWN_CAMERA)._asdict())
    if found != KNOWN_CHECKSUM:
        fact = f"a known pair gives {found:08x}, not {KNOWN_CHECKSUM:08x}"
        yield Finding(FAIL, "kernels", fact, "do not trust this back end; report this output")
        return
    yield Finding(OK, "kernels", "a known pair gives the known bytes")

    sensor, budget = Sensor(), Options().budget_ms
    pair = sensor.capture(furnished_room(DEMO_ROOM))[:2]
    report = benchmark(matcher, pair, sensor.camera, frames=30, with_peers=False)
    median, worst = (report["frame"][WITH_CLOUD][key] for key in ("median_ms", "p99_ms"))
    fact = f"{report['size']}: median {median:.1f} ms, worst {worst:.1f} ms, budget {budget} ms"
    fix = "raise the clocks, stop other work, or lower the resolution or num_disparities"
    yield (
        Finding(OK, "frame time", fact)
        if worst <= budget
        else Finding(WARN, "frame time", fact, fix)
    )


KNOWN_CAMERA = Camera(200.0, 200.0, 100.0, 50.0, 0.05)


def known_pair() -> Tuple[np.ndarray, np.ndarray]:
    """Bands at several depths, from integer arithmetic that is the same on every machine."""
    texture = np.random.RandomState(0).randint(0, 200, (3, 99, 263), np.uint8)
    y, x = np.indices((99, 201))
    right = texture[0, y, x + 5 + y // 20 * 11]
    noise = texture[1:, :, :201] // 16
    return texture[0, y, x] + noise[0], right + noise[1]


def checksum(outputs: dict) -> int:
    names = ("disparity", "confidence", "trusted", "depth", "points")
    return zlib.crc32(b"".join(outputs[name].view(np.uint8).tobytes() for name in names))


def _gpu_clock_folder(root: Path) -> Optional[Path]:
    return next(root.glob("sys/class/devfreq/17000000.*"), None)
