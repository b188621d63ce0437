"""How near `stereo-conf bag` comes to the matcher's rate, and to the disk's.

Run it on a quiet machine. TMPDIR chooses the disk, which needs about 15 MB a frame.
"""

import argparse
import contextlib
import io
import re
import shutil
import tempfile
import time
from pathlib import Path

from stereo_conf_node import Matcher
from stereo_conf_node.bags.simulated import write_drive
from stereo_conf_node.bags.writing import STORAGES, OutputBag
from stereo_conf_node.cli import main as stereo_conf
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.runtime.memory import keep_freed_memory
from stereo_conf_node.simulation import DEMO_ROOM, Sensor, furnished_room, tour
from stereo_conf_node.stream.messages import TOPICS, outputs_for

SMALL = ["map_points", "confidence"]
# The topics to write, and the flags that say what is carried over.
WRITTEN = {
    "everything": (list(TOPICS), []),
    "depth": (["depth/image"], ["--carry"]),
    f"{' and '.join(SMALL)}, inputs carried": (SMALL, []),
    " and ".join(SMALL): (SMALL, ["--carry"]),
}
VIEWS = 10


def matcher_rate(frames, camera, topics):
    """Building the same arrays, with no bag."""
    matcher, outputs = Matcher(), outputs_for(topics)
    matcher.match(frames[0].left, frames[0].right, camera, outputs)
    started = time.perf_counter()
    for frame in frames:
        matcher.match(frame.left, frame.right, camera, outputs)
    return len(frames) / (time.perf_counter() - started)


def bag_rate(source, target, *flags):
    """As the command reports it: from the first message to the closed bag."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        stereo_conf(["bag", str(source), str(target), *flags])
    return float(re.search(r"(\d+) frames a second", printed.getvalue())[1])


def plain_write_rate(file, frame_bytes, count):
    """Like the bag's, it ends in the page cache."""
    content, started = b"x" * frame_bytes, time.perf_counter()
    with file.open("wb") as opened:
        for _ in range(count):
            opened.write(content)
    seconds = time.perf_counter() - started
    file.unlink()
    return count / seconds


def measure(folder, frames, camera, storage, topics, flags):
    matcher = matcher_rate(frames, camera, topics)
    bag = bag_rate(folder / "in", folder / "out", "--storage", storage, "--topics", *topics, *flags)
    frame_bytes = sum(file.stat().st_size for file in (folder / "out").iterdir()) // len(frames)
    shutil.rmtree(folder / "out")
    return {
        "mb_a_frame": frame_bytes / 1e6,
        "matcher_hz": matcher,
        "plain_write_hz": plain_write_rate(folder / "plain", frame_bytes, len(frames)),
        "bag_hz": bag,
        "of_matcher_%": 100 * bag / matcher,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--runs", type=int, default=3, help="the median run is shown")
    options = parser.parse_args()
    keep_freed_memory()
    sensor, room = Sensor(), furnished_room(DEMO_ROOM)
    views = [(pose, sensor.capture(room, pose, seed)) for seed, pose in enumerate(tour(VIEWS))]
    drive = [views[number % VIEWS] for number in range(options.frames)]
    frames, table = [frame for _, frame in drive], {}
    with tempfile.TemporaryDirectory() as name:
        with OutputBag(Path(name, "in"), "mcap") as out:
            write_drive(out, drive, sensor.camera, 30)
        for written, (topics, flags) in WRITTEN.items():
            for storage in STORAGES:
                runs = [
                    measure(Path(name), frames, sensor.camera, storage, topics, flags)
                    for _ in range(options.runs)
                ]
                runs.sort(key=lambda run: run["of_matcher_%"])
                table[f"{written}: {storage}"] = runs[len(runs) // 2]
    print(as_text(table))


if __name__ == "__main__":
    main()
