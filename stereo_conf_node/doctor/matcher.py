"""The back end: that it starts, gives the known bytes and keeps to the budget."""

import zlib
from typing import Iterator, Tuple

import numpy as np

from ..camera import Camera
from ..errors import BackendError
from ..evaluation.timing import WITH_CLOUD, benchmark
from ..matcher import Matcher
from ..simulation import DEMO_ROOM, Sensor, furnished_room
from ..stream.parameters import Options
from .finding import FAIL, OK, WARN, Finding, warn_if
from .packages import pip_install, safe_numpy

# Of known_pair() with the built-in model. A test holds it to the NumPy oracle's.
KNOWN_CHECKSUM = 0x73BC3233


def check_matcher(on_jetson: bool) -> Iterator[Finding]:
    try:
        matcher = Matcher()
    except BackendError as error:
        for_the_cpu = pip_install(f"numba tqdm {safe_numpy()}")
        yield Finding(FAIL, "back end", str(error), "" if on_jetson else for_the_cpu)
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
    capture = sensor.capture(furnished_room(DEMO_ROOM))
    pair = capture.left, capture.right
    report = benchmark(matcher, pair, sensor.camera, frames=30, with_peers=False)
    median, worst = (report["frame"][WITH_CLOUD][key] for key in ("median_ms", "p99_ms"))
    fact = f"{report['size']}: median {median:.1f} ms, worst {worst:.1f} ms, budget {budget} ms"
    fix = "raise the clocks, stop other work, or lower the resolution or num_disparities"
    yield warn_if(worst > budget, "frame time", fact, fix)


KNOWN_CAMERA = Camera(200.0, 200.0, 100.0, 50.0, 0.05)


def known_pair() -> Tuple[np.ndarray, np.ndarray]:
    """Bands at several depths, from integer arithmetic that is the same on every machine."""
    texture = np.random.RandomState(0).randint(0, 200, (3, 99, 263), dtype=np.uint8)
    y, x = np.indices((99, 201))
    right = texture[0, y, x + 5 + y // 20 * 11]
    left_noise, right_noise = texture[1:, :, :201] // 16
    return texture[0, y, x] + left_noise, right + right_noise


def checksum(outputs: dict) -> int:
    names = ("disparity", "confidence", "trusted", "depth", "points")
    return zlib.crc32(b"".join(outputs[name].view(np.uint8).tobytes() for name in names))
