import argparse
import json
from pathlib import Path

from ..errors import InputError
from ..evaluation.timing import WITH_CLOUD, benchmark
from ..formats.files import read_pair
from ..images import check_size
from ..matcher import Matcher
from ..presentation.text_table import as_text
from ..simulation import DEMO_ROOM, Sensor, furnished_room
from ..stream.parameters import Parameters
from .options import NODE_SETTINGS, add_settings, given_settings, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pair", type=Path, nargs="*", help="LEFT RIGHT; default: a simulated room")
    parser.add_argument("--width", type=positive(int), default=Sensor().width, help="of the room")
    parser.add_argument("--height", type=positive(int), default=Sensor().height)
    parser.add_argument("--frames", type=positive(int), default=100, help="default: 100")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    add_settings(parser, ["budget_ms", *NODE_SETTINGS])


def run(options: argparse.Namespace) -> None:
    settings, stream_options = Parameters().changed(given_settings(options))
    if len(options.pair) not in (0, 2):
        raise InputError("give two images, LEFT and RIGHT, or none")
    check_size(options.height, options.width)
    matcher = Matcher(**settings._asdict())
    if options.pair:
        pair = read_pair(*options.pair)
    else:
        pair = Sensor(options.width, options.height).capture(furnished_room(DEMO_ROOM))[:2]
    camera = Sensor(*pair[0].shape[::-1]).camera

    report = benchmark(matcher, pair, camera, options.frames)
    worst, budget = report["frame"][WITH_CLOUD]["p99_ms"], stream_options.budget_ms
    report.update(budget_ms=budget, within_budget=worst <= budget)
    if options.json:
        print(json.dumps(report, indent=1))
        return
    print(f"{report['size']} on {report['backend']}, from host images to host results\n")
    print(f"{as_text(report['frame'])}\n\n{as_text(report['stages'])}\n")
    print(
        "Memory: {buffers_mb:.0f} MB of buffers; process peak {process_peak_mb:.0f} MB".format(
            **report
        )
    )
    verdict = "within" if report["within_budget"] else "OVER"
    print(f"The 99th percentile, {worst:.1f} ms, is {verdict} the budget of {budget:g} ms.")
