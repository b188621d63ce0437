"""The node over DDS on loopback: delivery, latency, start-up, and its own CPU time a frame."""

import argparse
import os
import subprocess
import time
from pathlib import Path
from typing import Any, Dict, List, Sequence

import numpy as np

from stereo_conf_node import Matcher
from stereo_conf_node.demo.rig import Rig, start_private_ros
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.simulation import Sensor, furnished_room, tour
from stereo_conf_node.stream.pairing import stamp_of

SENSOR = Sensor()
WARM_UP = 30  # frames


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def matching_cpu_ms(pairs: Sequence[Any], rate: float) -> float:
    """At the same pace as the node's, since a rested cache is slower."""
    matcher, used = Matcher(backend="cpu"), []
    for pair in [*pairs] * 8:
        started = time.process_time()
        matcher.match(*pair, SENSOR.camera, ["disparity", "confidence", "points"])
        used.append(time.process_time() - started)
        time.sleep(0.7 / rate)
    return 1000 * float(np.median(used))


def measure(
    pairs: Sequence[Any], rate: float, seconds: float, environment: Dict[str, str]
) -> Dict[str, Any]:
    latencies: List[float] = []
    with Rig() as rig:
        rig.listen("points2", lambda cloud: latencies.append(time.time() - stamp_of(cloud) / 1e9))
        for topic in ("disparity", "confidence"):
            rig.listen(topic, lambda _: None)

        def stream(count: int) -> None:
            started = time.monotonic()
            for number in range(count):
                rig.send(pairs[number % len(pairs)], SENSOR.camera, time.time_ns())
                rig.spin(started + (number + 1) / rate - time.monotonic())

        launched = time.monotonic()
        rig.launch({"backend": "cpu"}, env=environment, stderr=subprocess.DEVNULL)
        while not latencies:
            stream(1)
        first_cloud = time.monotonic() - launched
        stream(WARM_UP)
        rig.spin(0.3)
        latencies.clear()
        count, before = int(rate * seconds), cpu_seconds(rig.process.pid)
        stream(count)
        rig.spin(0.2)
        cpu_ms = 1000 * (cpu_seconds(rig.process.pid) - before) / count
    return {
        "delivered_%": 100 * len(latencies) / count,
        "latency_ms": 1000 * float(np.median(latencies)),
        "latency_p99_ms": 1000 * float(np.percentile(latencies, 99)),
        "cpu_ms": cpu_ms,
        "outside_matching_ms": cpu_ms - matching_cpu_ms(pairs, rate),
        "first_cloud_s": first_cloud,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15)
    seconds, room = parser.parse_args().seconds, furnished_room(1003)
    pairs = [SENSOR.capture(room, pose)[:2] for pose in tour(8)]
    Matcher(backend="cpu").warm_up()
    environment = start_private_ros()
    print(as_text({f"{rate} Hz": measure(pairs, rate, seconds, environment) for rate in (30, 60)}))


if __name__ == "__main__":
    main()
