"""The CPU back end beside OpenCV, at several sizes and thread counts.

For the AVX2 build on an AVX-512 machine, set NUMBA_CPU_NAME=haswell and NUMBA_CPU_FEATURES=+avx2.
"""

import numpy as np

from stereo_conf_node import Matcher
from stereo_conf_node.evaluation.peers import BM, SGBM
from stereo_conf_node.evaluation.timing import WITH_CLOUD, WITHOUT_CLOUD, benchmark
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.simulation import Sensor, furnished_room

SIZES = [(424, 240, 48), (848, 480, 64), (1280, 720, 128), (1920, 1080, 128)]


def main() -> None:
    table = {}
    for width, height, count in SIZES:
        sensor = Sensor(width, height)
        pair = sensor.capture(furnished_room(1003))[:2]
        for threads in (1, 2):
            matcher = Matcher(num_disparities=count, backend="cpu", threads=threads)
            report = benchmark(matcher, pair, sensor.camera, frames=100 if width < 1000 else 30)
            frame = report["frame"]
            table[f"{report['size']}, {threads} thread{'s' * (threads > 1)}"] = {
                "ms": frame[WITHOUT_CLOUD]["median_ms"],
                "with cloud": frame[WITH_CLOUD]["median_ms"],
                "x StereoBM": frame[BM]["relative"],
                "x SGBM 3-way": frame[SGBM]["relative"],
                "ps/candidate": float(
                    1e9 * frame[WITHOUT_CLOUD]["median_ms"] / np.prod([*pair[0].shape, count])
                ),
                "buffers MB": report["buffers_mb"],
            }
    print(as_text(table))


if __name__ == "__main__":
    main()
