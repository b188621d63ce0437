import argparse
import contextlib
import fnmatch
import functools
import sys
import time
from pathlib import Path
from typing import Any, Dict, Generator, List, Optional, Sequence, Tuple

from ..bags.exports import Exports
from ..bags.folders.image_folder import ImageFolder
from ..bags.folders.layout import find_calibration, find_cameras
from ..bags.reading import InputBag, is_bag
from ..bags.realsense import has_arrival_stamps, recorded_baseline, restamped
from ..bags.report import losses, summary
from ..bags.reprocess import Reprocessor
from ..bags.source import Choice, Source
from ..bags.storage.records import Record
from ..bags.topics import StereoTopics, find_stereo_topics, ros2_topic
from ..bags.writing import STORAGES, OutputBag, refuse_existing
from ..errors import InputError
from ..formats.calibration_files import read_chain
from ..formats.parameter_files import NODE_NAME, full_name, read_parameter_file
from ..presentation.progress import progress
from ..runtime.memory import keep_freed_memory
from ..stream.messages import DARK_TOPICS, OFFLINE_TOPICS, TOPICS
from ..stream.parameters import PARAMETER_RULES, Parameters
from .options import add_settings, given_settings, positive
from .signals import deferred_signals

# A source, its pair's topics, its cameras' names, and the parameters with what it adds to them.
_Opened = Tuple[Source, StereoTopics, Sequence[str], Parameters]
_LIVE_ONLY = ("image_transport", "reliability", "budget_ms", "enabled")


def add_storage(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--storage",
        choices=STORAGES,
        default="sqlite3",
        help="default: sqlite3, which any ROS 2 plays",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        type=Path,
        help="a bag's folder, a .mcap, .db3 or ROS 1 .bag, or a folder of images",
    )
    parser.add_argument("output", type=Path, help="the new bag's folder")
    for name in StereoTopics._fields:
        what = "a topic, or a folder inside the input" if "image" in name else "a topic"
        parser.add_argument(
            f"--{name.replace('_', '-')}", metavar="NAME", help=f"{what}; default: found"
        )
    parser.add_argument(
        "--frame-rate",
        type=positive(float),
        metavar="HZ",
        help="of image files; default: as stamped, or 30",
    )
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
    parameters = Parameters().changed({**_from_file(options), **given_settings(options)})
    topics = _output_topics(options.topics, parameters)
    if ros2_topic(options.namespace.strip("/")) != options.namespace.strip("/"):
        raise InputError(
            f"--namespace is {options.namespace}, which ROS 2 refuses: use letters, digits and "
            f"underscores, and start with a letter, as in {ros2_topic(options.namespace)}"
        )
    refuse_existing(options.output)
    exports = Exports(options.pictures, options.clouds, options.video)

    keep_freed_memory()
    source, inputs, cameras, parameters = (_bag if is_bag(options.input) else _folder)(
        options, parameters
    )
    job = Reprocessor(parameters, inputs, cameras, topics, options.namespace, exports)
    if isinstance(source, InputBag):
        job.calibrate(source)
    is_carried = _carried(source, options.carry, list(job.topics.values()))
    engine = job.processor.matcher.engine.description
    print(f"Matching {' and '.join(cameras)} on {engine}.", flush=True)

    started = time.monotonic()
    with deferred_signals() as stopped, exports:
        with OutputBag(options.output, options.storage) as out:
            records = _records(source, inputs, lambda t: is_carried(t) or t in job.input_topics)
            with contextlib.closing(records):
                job.run(records, is_carried, out, interrupted=lambda: bool(stopped))
            for channel in source.channels:
                if is_carried(channel.topic):
                    out.declare(channel)
        rate = job.frames / (time.monotonic() - started)
        print(*summary(source, job, is_carried, parameters.options, bool(stopped)), sep="\n")
        print(f"Wrote {job.frames} frames to {options.output} at {rate:.0f} frames a second.")
        for line in losses(source, job, is_carried, options.output, bool(stopped)):
            print(line, file=sys.stderr)
    if stopped:
        return stopped[0]
    is_whole = not source.damage and not job.bad_messages.total
    return 0 if is_whole and job.frames > job.refusals.total else 1


def _output_topics(chosen: Optional[List[str]], parameters: Parameters) -> List[str]:
    refining = parameters.settings.refine != "none"
    dark = DARK_TOPICS if parameters.options.projector_frames == "lit" else ()
    topics = chosen or [*TOPICS, *dark, *["certified"] * refining]
    if "certified" in topics and not refining:
        raise InputError("the topic certified needs --refine")
    return topics


def _bag(options: argparse.Namespace, parameters: Parameters) -> _Opened:
    if options.frame_rate:
        raise InputError(
            f"--frame-rate is for image files, and {options.input} has stamps: leave it out"
        )
    source = InputBag(options.input)
    inputs = _input_topics(source, options, parameters)
    cameras = inputs.left_image, inputs.right_image
    return source, inputs, cameras, _with_recorded_baseline(parameters, source, inputs)


def _folder(options: argparse.Namespace, parameters: Parameters) -> _Opened:
    cameras = find_cameras(options.input, options.left_image, options.right_image)
    if not parameters.options.left_calibration:
        left, right = map(str, find_calibration(cameras))
        print(f"The calibration is {' and '.join(dict.fromkeys([left, right]))}.")
        parameters = parameters.changed({"left_calibration": left, "right_calibration": right})
    source = ImageFolder(cameras, parameters.options, options.frame_rate)
    print(f"The stamps are {source.sequence.timing}.")
    return source, source.inputs, source.names, parameters


def _input_topics(
    source: InputBag, options: argparse.Namespace, parameters: Parameters
) -> StereoTopics:
    given = [
        vars(options)[name] and ros2_topic(vars(options)[name]) for name in StereoTopics._fields
    ]
    counts = source.listed_counts
    # `ros2 bag record` also lists topics that never had a message.
    silent = {topic for topic, count in counts.items() if not count and any(counts.values())}
    types = {topic: kind for topic, kind in source.topics.items() if topic not in silent}
    file = parameters.options.left_calibration
    chain = read_chain(file) if file and not (options.left_image or options.right_image) else None
    recorded = [topic for topic in chain.topics.values() if topic in types] if chain else []
    if len(set(recorded)) == len(recorded) == 2:
        given[:2] = recorded
    inputs = find_stereo_topics(types, given)
    if chain and chain.is_swapped([inputs.left_image, inputs.right_image]):
        inputs = inputs._replace(left_image=inputs.right_image, right_image=inputs.left_image)
    if not all(inputs) and not parameters.options.left_calibration:
        raise InputError(
            f"no CameraInfo beside {inputs.left_image} and {inputs.right_image}: give "
            "--left-info and --right-info, or --left-calibration and --right-calibration"
        )
    return inputs


def _with_recorded_baseline(
    parameters: Parameters, source: InputBag, inputs: StereoTopics
) -> Parameters:
    if parameters.options.baseline or parameters.options.left_calibration:
        return parameters
    baseline = recorded_baseline(source, inputs)
    if not baseline:
        return parameters
    print(f"The recording gives a baseline of {1000 * baseline:.2f} mm.")
    return parameters.changed({"baseline": baseline})


def _records(
    source: Source, inputs: StereoTopics, is_wanted: Choice
) -> Generator[Record, None, None]:
    if isinstance(source, InputBag) and has_arrival_stamps(source, inputs):
        records = restamped(source, inputs, is_wanted)
    else:
        records = source.records(is_wanted)
    with progress(total=source.size or None, unit="message") as bar:
        for record in records:
            bar.update(source.messages_read - bar.n)
            yield record


def _from_file(options: argparse.Namespace) -> Dict[str, Any]:
    if not options.params_file:
        return {}
    node = options.node or (options.namespace and f"{options.namespace}/{NODE_NAME}")
    return read_parameter_file(options.params_file, full_name(node) if node else None, print)


def _carried(source: Source, patterns: List[str], outputs: List[str]) -> Choice:
    """A rule and not a list, as damage may hide a topic until its messages are read."""

    def matches(topic: str, pattern: str) -> bool:
        return bool(fnmatch.filter([topic, source.recorded_names.get(topic, topic)], pattern))

    def is_chosen(topic: str) -> bool:
        return any(matches(topic, pattern) for pattern in patterns)

    for pattern in patterns:
        if not any(matches(topic, pattern) for topic in source.topics):
            raise InputError(f"--carry {pattern} matches none of {', '.join(source.topics)}")
    for topic in sorted(filter(is_chosen, source.topics.keys() & outputs)):
        print(f"The recorded {topic} is replaced; to keep it too, pass --namespace.")
    return functools.lru_cache(maxsize=None)(lambda t: t not in outputs and is_chosen(t))
