"""Times the matcher and its peers in turns, so that all meet the same machine."""

import functools
import resource
import time
from collections import defaultdict
from typing import Any, Callable, Dict, List, Tuple

import cv2
import numpy as np

from ..camera import Camera
from ..matcher import Matcher
from .peers import peers
from .tracing import Trace

WITH_CLOUD, WITHOUT_CLOUD = "disparity, confidence and cloud", "disparity and confidence"
_OUTPUTS = frozenset({"disparity", "confidence", "points"})
_TURN = 10  # frames in a row, after one to warm the caches


def benchmark(
    matcher: Matcher,
    pair: Tuple[np.ndarray, np.ndarray],
    camera: Camera,
    frames: int,
    with_peers: bool = True,
) -> Dict[str, Any]:
    settings = matcher.settings
    threads = matcher.engine.threads or cv2.getNumThreads()
    cv2.setNumThreads(threads)
    jobs: Dict[str, Callable[[], Any]] = {
        WITH_CLOUD: lambda: matcher.match(*pair, camera, _OUTPUTS),
        WITHOUT_CLOUD: lambda: matcher.match(*pair),
    }
    # OpenCV refuses images that are narrower than its search.
    height, width = pair[0].shape
    if with_peers and min(height, width - settings.max_full_size_disparity) > 32:
        for name, peer in peers(settings.num_disparities, settings.min_disparity).items():
            jobs[name] = functools.partial(peer, *pair)

    times: Dict[str, List[float]] = defaultdict(list)
    for done in range(0, frames, _TURN):
        for name, job in jobs.items():
            times[name] += [_timed(job) for _ in range(min(_TURN, frames - done) + 1)][1:]
    ours = np.median(times[WITHOUT_CLOUD])
    return {
        "backend": matcher.engine.description,
        "size": "{1}x{0}x{2}".format(*pair[0].shape, settings.num_disparities),
        "cpu_threads": threads,
        "frame": {
            name: {
                "median_ms": float(np.median(each)),
                "p99_ms": float(np.percentile(each, 99)),
                "relative": float(np.median(each) / ours),
            }
            for name, each in times.items()
        },
        "stages": _stage_times(matcher, pair, camera, min(frames, 50)),
        "buffers_mb": matcher.engine.buffer_bytes / 1e6,
        "process_peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6,
    }


def _stage_times(
    matcher: Matcher, pair: Tuple[np.ndarray, np.ndarray], camera: Camera, frames: int
) -> Dict[str, Dict[str, float]]:
    trace, times = Trace(matcher), defaultdict(list)
    for _ in range(frames):
        trace.match(*pair, camera, _OUTPUTS)
        for stage, seconds in trace.seconds.items():
            times[stage].append(1000 * seconds)
    return {stage: {"median_ms": float(np.median(each))} for stage, each in times.items()}


def _timed(job: Callable[[], Any]) -> float:
    started = time.perf_counter()
    job()
    return 1000 * (time.perf_counter() - started)
