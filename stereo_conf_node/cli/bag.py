import argparse
import fnmatch
import itertools
import signal
import sys
import time
from pathlib import Path
from typing import Any, Dict, List

from tqdm import tqdm

from ..bags.exports import Exports
from ..bags.reading import InputBag
from ..bags.reprocess import Reprocessor
from ..bags.topics import StereoTopics, find_stereo_topics
from ..bags.writing import STORAGES, OutputBag, refuse_existing
from ..errors import InputError
from ..formats.parameter_files import NODE_NAME, full_name, read_parameter_file
from ..runtime.memory import keep_freed_memory
from ..stream.health import skew_advice
from ..stream.messages import OFFLINE_TOPICS, TOPICS
from ..stream.parameters import PARAMETER_RULES, Parameters
from .options import add_settings, given_settings

_LIVE_ONLY = ("image_transport", "reliability", "budget_ms")
_REASONS_SHOWN = 5


def add_storage(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--storage",
        choices=STORAGES,
        default="sqlite3",
        help="default: sqlite3, which any ROS 2 plays",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, help="a bag's folder, or a .mcap, .db3 or ROS 1 .bag")
    parser.add_argument("output", type=Path, help="the new bag's folder")
    for name in StereoTopics._fields:
        parser.add_argument(f"--{name.replace('_', '-')}", metavar="TOPIC", help="default: found")
    parser.add_argument("--params-file", type=Path, metavar="FILE", help="the node's parameters")
    parser.add_argument("--namespace", default="", help="of the node, and so of the output topics")
    parser.add_argument(
        "--node", metavar="NAME", help=f"whose parameters to take; default: /NAMESPACE/{NODE_NAME}"
    )
    parser.add_argument("--topics", nargs="+", choices=OFFLINE_TOPICS, help="the outputs to write")
    parser.add_argument(
        "--carry",
        nargs="*",
        default=["*"],
        metavar="PATTERN",
        help="the topics to copy; default: all",
    )
    add_storage(parser)
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="also write previews")
    parser.add_argument("--clouds", type=Path, metavar="FOLDER", help="also write PLY clouds")
    parser.add_argument("--video", type=Path, metavar="FILE", help="also write an .mp4 or .avi")
    add_settings(parser, [name for name in PARAMETER_RULES if name not in _LIVE_ONLY])


def run(options: argparse.Namespace) -> int:
    from_file = _from_file(options)
    parameters = Parameters().changed({**from_file, **given_settings(options)})
    refining = parameters.settings.refine != "none"
    topics = options.topics or list(OFFLINE_TOPICS if refining else TOPICS)
    if "certified" in topics and not refining:
        raise InputError("the topic certified needs --refine")
    refuse_existing(options.output)
    exports = Exports(options.pictures, options.clouds, options.video)

    keep_freed_memory()
    with InputBag(options.input) as source:
        inputs = find_stereo_topics(source.topics, [vars(options)[n] for n in StereoTopics._fields])
        if not all(inputs) and not parameters.options.left_calibration:
            raise InputError(
                f"no CameraInfo beside {inputs.left_image} and {inputs.right_image}: give "
                "--left-info and --right-info, or --left-calibration and --right-calibration"
            )
        job = Reprocessor(parameters, inputs, topics, options.namespace, exports)
        carried = _carried(source, options.carry, list(job.topics.values()))
        print(
            f"Matching {inputs[0]} and {inputs[1]} on {job.processor.matcher.engine.description}."
        )

        # A signal ends the input, so that the bag is closed between messages.
        signals: List[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: signals.append(number))
        started, total = time.monotonic(), source.reader.message_count
        with OutputBag(options.output, options.storage) as out:
            records = tqdm(source.records(), total=total, unit="message")
            job.run(source, itertools.takewhile(lambda _: not signals, records), carried, out)
            records.close()

    _summarise(job, parameters, time.monotonic() - started, options.output)
    ending = (
        "interrupted" if signals else source.damage and f"the input is damaged ({source.damage})"
    )
    if ending:
        print(
            f"Stopped at bag time {job.last_time / 1e9:.3f} s: {ending}. "
            f"The {job.frames} frames before that are in {options.output}.",
            file=sys.stderr,
        )
    return 128 + signals[0] if signals else int(bool(ending) or not job.frames)


def _from_file(options: argparse.Namespace) -> Dict[str, Any]:
    if not options.params_file:
        return {}
    node = options.node or (options.namespace and f"{options.namespace}/{NODE_NAME}")
    return read_parameter_file(options.params_file, full_name(node) if node else None, print)


def _carried(source: InputBag, patterns: List[str], outputs: List[str]) -> List[str]:
    chosen = set()
    for pattern in patterns:
        matching = fnmatch.filter(source.topics, pattern)
        if not matching:
            raise InputError(f"--carry {pattern} matches none of {', '.join(source.topics)}")
        chosen.update(matching)
    for topic in sorted(chosen.intersection(outputs)):
        print(f"The recorded {topic} is replaced; to keep it too, pass --namespace.")
    return sorted(chosen.difference(outputs))


def _summarise(job: Reprocessor, parameters: Parameters, seconds: float, output: Path) -> None:
    pairer = job.intake.pairer
    print(
        f"{pairer.paired} pairs, {pairer.unpaired} unpaired images, {job.intake.skipped} skipped "
        f"on purpose, {sum(job.refusals.values())} refused."
    )
    for what, reasons in (("refused", job.refusals), ("messages unused", job.bad_messages)):
        for reason, count in reasons.most_common(_REASONS_SHOWN):
            print(f"  {count} {what}: {reason}")
    if not pairer.paired and pairer.skew is not None:
        print(f"  {skew_advice(pairer.skew, parameters.options)}")
    print(f"Wrote {job.frames} frames to {output} at {job.frames / seconds:.0f} frames a second.")
