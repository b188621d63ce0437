import argparse
from pathlib import Path

import numpy as np

from ..demo.streaming import points_of, run_demo
from ..errors import StereoError
from ..formats.files import write_image
from ..presentation.preview import preview
from ..result import Result
from ..settings import checked_settings
from ..simulation import DEMO_ROOM, Sensor, furnished_room, tour
from .options import NODE_SETTINGS, add_settings, given_settings, positive

_POSES = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=positive(float), default=5.0, help="default: 5")
    parser.add_argument("--rate", type=positive(float), default=30.0, help="in Hz; default: 30")
    parser.add_argument("-o", "--output", type=Path, default=Path("demo.png"), metavar="PICTURE")
    add_settings(parser, NODE_SETTINGS)


def run(options: argparse.Namespace) -> None:
    settings, sensor, room = given_settings(options), Sensor(), furnished_room(DEMO_ROOM)
    checked_settings(settings)
    count = max(round(options.seconds * options.rate), 1)
    print(f"Rendering a room at {sensor.width}x{sensor.height}...", flush=True)
    frames = [sensor.capture(room, pose, seed) for seed, pose in enumerate(tour(_POSES)[:count])]
    print("Starting the node (the first start compiles its kernels)...", flush=True)
    sent, latencies, latest = run_demo(frames, sensor.camera, options.rate, count, settings)
    complete = set.intersection(*map(set, latest.values()))
    if not complete:
        raise StereoError("no complete frame came back from the node: run `stereo-conf doctor`")

    errors, every_error = [], []
    for index in sorted(complete, reverse=True):  # the picture shows the last of these
        truth = frames[index].disparity
        row, column, disparity = sensor.camera.project(points_of(latest["points2"][index]))
        errors.append(np.abs(disparity - truth[row, column]))
        confidence = np.reshape(latest["confidence"][index].data, truth.shape)
        answers = np.frombuffer(latest["disparity"][index].image.data, np.float32)
        answers = np.where(confidence > 0, answers.reshape(truth.shape), np.nan)
        every_error.append(np.abs(answers - truth)[confidence > 0])

    trusted = np.zeros(truth.shape, bool)
    trusted[row, column] = True
    result = Result(True, "", 0.0, trusted.mean(), 0.0, answers, confidence, trusted)
    write_image(options.output, preview(frames[index].left, result, sensor.camera))

    median, worst = 1000 * np.percentile(latencies, [50, 99])
    wrong, every_wrong = (np.mean(np.concatenate(e) > 1) for e in (errors, every_error))
    rate = options.rate * len(latencies) / sent
    print(f"Clouds received   {len(latencies)} of {sent} (best effort), {rate:.1f} Hz")
    print(f"Latency           {median:.1f} ms median, {worst:.1f} ms 99th percentile")
    print(f"Points in a cloud {np.mean([len(e) for e in errors]):,.0f}")
    print(f"Wrong by > 1 px   {wrong:.2%} of the cloud; {every_wrong:.2%} of all answers")
    print(f"Picture           {options.output}")
