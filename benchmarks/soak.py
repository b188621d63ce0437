"""Feeds the node a seeded mix of good frames, faults and bursts on loopback, and checks each cloud.

Each good frame shows a wall at one of several depths. A cloud is wrong if it is not at its own
frame's depth, or if it has points at all for a frame that must be refused.
"""

import argparse
import array
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any, Dict, List, Optional, Tuple

import numpy as np

from stereo_conf_node.demo.rig import Rig, header_at, start_private_ros
from stereo_conf_node.demo.streaming import points_of
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.simulation import Sensor, wall

SENSORS = SENSOR, SMALL_SENSOR = Sensor(), Sensor(424, 240)
DEPTHS = (0.6, 0.9, 1.3)
MUST_REFUSE = [
    "dark",
    "noise",
    "swapped",
    "short buffer",
    "bad encoding",
    "huge",
    "wrong size",
    "no baseline",
]
HARMLESS = ["other resolution", "mono16", "lost left", "lost right", "skewed", "time jump"]
PERIOD, BURST_FRAMES, EPOCH = 1 / 60, 100, 10**18


class Soak:
    def __init__(self, rig: Rig, seed: int) -> None:
        self.rig, self.random = rig, np.random.RandomState(seed)
        self.walls = {(s, z): s.capture(wall(z)) for s in SENSORS for z in DEPTHS}
        self.expected: Dict[int, Tuple[Optional[float], float]] = {}
        self.counts: Counter = Counter()
        self.latencies: List[float] = []
        self.stamp = EPOCH
        rig.listen("points2", self.check, 10)

    def send(self, number: int, fault: str) -> None:
        sensor = SMALL_SENSOR if fault == "other resolution" else SENSOR
        depth = DEPTHS[number % len(DEPTHS)]
        capture, camera = self.walls[sensor, depth], sensor.camera
        pair = capture.left, capture.right
        if fault in ("dark", "noise"):
            pair = self.random.randint(
                0, 255 if fault == "noise" else 2, (2, *pair[0].shape), np.uint8
            )
        self.stamp += -(10**10) if fault == "time jump" else 16_000_000
        header = header_at(self.stamp)
        header.frame_id = str(number)
        pair = pair[::-1] if fault == "swapped" else pair
        camera = camera._replace(baseline=0.0) if fault == "no baseline" else camera
        infos, images = self.rig.messages.inputs(header, pair, camera)
        self.spoil(fault, infos, images, pair)

        self.expected[number] = None if fault in MUST_REFUSE else depth, time.monotonic()
        lost = {"lost left": images[0], "lost right": images[1]}.get(fault)
        messages = list(zip(self.rig.infos + self.rig.images, infos + images))
        for index in self.random.permutation(len(messages)):
            publisher, message = messages[index]
            if message is not lost:
                publisher.publish(message)

    def spoil(self, fault: str, infos: List[Any], images: List[Any], pair: Any) -> None:
        if fault == "short buffer":
            images[0].data = array.array("B", bytes(images[0].data[:-1]))
        elif fault == "bad encoding":
            images[1].encoding = "sepia"
        elif fault == "huge":
            images[0].width = images[0].height = 60000
        elif fault == "wrong size":
            infos[1].width //= 2
        elif fault == "skewed":
            images[1].header = header_at(self.stamp + 400_000)
            infos[1].header = images[1].header
        elif fault == "mono16":
            for image, pixels in zip(images, pair):
                image.data = array.array("B", (pixels.astype("<u2") << 2).tobytes())
                image.encoding, image.step = "mono16", 2 * image.step

    def check(self, cloud: Any) -> None:
        depth, sent = self.expected.pop(int(cloud.header.frame_id))
        self.latencies.append(time.monotonic() - sent)
        if not cloud.width:
            self.counts["refused" if depth is None else "good but refused"] += 1
            return
        found = np.median(points_of(cloud)["z"][::1000])
        self.counts["right" if depth and abs(found / depth - 1) < 0.02 else "WRONG"] += 1


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    options, table = parser.parse_args(), {}
    environment = start_private_ros()
    with Rig() as rig:
        soak = Soak(rig, options.seed)
        rig.launch({"backend": "cpu"}, env=environment, stderr=subprocess.DEVNULL)
        rig.wait_for_node()
        for part in np.array_split(np.arange(options.frames), 5):
            soak.counts, soak.latencies, burst_time = Counter(WRONG=0), [], []
            for number in part.tolist():
                faulty = soak.random.rand() < 0.15
                bursting, started = number % 1000 < BURST_FRAMES, time.monotonic()
                soak.send(number, soak.random.choice(MUST_REFUSE + HARMLESS) if faulty else "")
                if bursting:  # as fast as this process can send
                    rig.executor.spin_once(timeout_sec=0)
                    burst_time.append(time.monotonic() - started)
                else:
                    rig.spin(started + PERIOD - time.monotonic())
            rig.spin(0.3)
            table[f"to frame {part[-1] + 1}"] = {
                **soak.counts,
                "burst_hz": float(1 / np.mean(burst_time)) if burst_time else None,
                "latency_ms": 1000 * float(np.median(soak.latencies)),
                "worst_ms": 1000 * max(soak.latencies),
                "memory_mb": resident_mb(rig.process.pid),
            }
        alive = rig.process.poll() is None
    print(as_text(table))
    sys.exit(not alive or any(row["WRONG"] for row in table.values()))


if __name__ == "__main__":
    main()
