"""The node over DDS on loopback: delivery, latency, start-up, and its own CPU time a frame.

For the estimate of a whole node on a TX2, give `outside_matching_ms` to gpu_speed.py.
"""

import argparse
import subprocess
import time
from typing import Any, Dict, List, Sequence

import numpy as np

from stereo_conf_node import Matcher
from stereo_conf_node.demo.rig import Rig, start_private_ros
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.simulation import Sensor, furnished_room, tour
from stereo_conf_node.stream.pairing import stamp_of

SENSOR = Sensor()
WARM_UP = 30  # frames
# The node as it is, but for a clock around Matcher.match. For each frame it prints the CPU
# seconds so far of all its threads, DDS's included: in all, and in matching.
TIMED_NODE = """
import sys, time
from stereo_conf_node import Matcher
from stereo_conf_node.ros.main import main

match, marks, matching = Matcher.match, [], 0.0

def timed(*arguments, **keywords):
    global matching
    marks.append((time.process_time(), matching))
    started = time.thread_time()
    result = match(*arguments, **keywords)
    matching += time.thread_time() - started
    return result

Matcher.match = timed
main()
for mark in marks:
    print(*mark)
"""
LOADS = {  # the first topic is the one that is timed
    "map_points": ["map_points"],
    "three outputs": ["points2", "disparity", "confidence"],
}


def measure(
    pairs: Sequence[Any],
    topics: Sequence[str],
    rate: float,
    options: argparse.Namespace,
    environment: Dict[str, str],
) -> Dict[str, Any]:
    latencies: List[float] = []
    timed, *others = topics
    with Rig() as rig:
        rig.listen(timed, lambda cloud: latencies.append(time.time() - stamp_of(cloud) / 1e9))
        for topic in others:
            rig.listen(topic, lambda _: None)
        launched = time.monotonic()
        rig.launch(
            {"backend": options.backend, "threads": 1},
            program=["-c", TIMED_NODE],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        while not latencies:
            rig.check_alive()
            rig.stream(pairs, SENSOR.camera, rate, 1)
        first_cloud = time.monotonic() - launched
        rig.stream(pairs, SENSOR.camera, rate, WARM_UP)
        rig.spin(0.3)
        latencies.clear()
        count = int(rate * options.seconds)
        rig.stream(pairs, SENSOR.camera, rate, count)
        rig.spin(0.2)
        rig.process.terminate()
        marks = np.loadtxt(rig.process.stdout)[-len(latencies) :]
    cpu_ms, matching_ms = 1000 * np.diff(marks, axis=0).mean(axis=0)
    return {
        "delivered_%": 100 * len(latencies) / count,
        "latency_ms": 1000 * float(np.median(latencies)),
        "latency_p99_ms": 1000 * float(np.percentile(latencies, 99)),
        "cpu_ms": float(cpu_ms),
        "outside_matching_ms": float(cpu_ms - matching_ms),
        "first_cloud_s": first_cloud,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--rates", type=float, nargs="+", default=[30, 60], help="in Hz")
    parser.add_argument("--backend", choices=["cpu", "cuda"], default="cpu")
    options, room = parser.parse_args(), furnished_room(1003)
    captures = [SENSOR.capture(room, pose) for pose in tour(8)]
    pairs = [(capture.left, capture.right) for capture in captures]
    Matcher(backend=options.backend).warm_up()
    environment = start_private_ros()
    table = {
        f"{name}, {rate:g} Hz": measure(pairs, topics, rate, options, environment)
        for name, topics in LOADS.items()
        for rate in options.rates
    }
    print(as_text(table))


if __name__ == "__main__":
    main()
