"""From input messages to output messages, without ROS, so that it also runs on Python 3.6."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support import pairs
from support.messages import CAMERA, FRAME, PLANE, PlainMessages, header, put

from stereo_conf_node.backends.engine import POINT
from stereo_conf_node.geometry.calibration import from_message
from stereo_conf_node.stream import processor
from stereo_conf_node.stream.mailbox import Mailbox
from stereo_conf_node.stream.messages import TOPICS, outputs_for
from stereo_conf_node.stream.pairing import stamp_of
from stereo_conf_node.stream.parameters import Options, Parameters

MESSAGES, PARAMETERS = PlainMessages(), Parameters()


@pytest.fixture
def stream(make_matcher, monkeypatch):
    monkeypatch.setattr(processor, "Matcher", lambda **_: make_matcher())
    mailbox, worker = Mailbox(PARAMETERS.options), processor.Processor(PARAMETERS.settings)
    parameters = PARAMETERS._replace(settings=worker.matcher.settings)

    def send(*arguments, changes=(), **options):
        put(mailbox, *arguments, **options)
        job = mailbox.take(0)
        outputs = outputs_for(TOPICS)
        frame = worker.process(
            job.pair, job.calibrations, parameters.changed(dict(changes)), outputs
        )
        return dict(MESSAGES.outputs(frame, TOPICS, parameters.settings)), frame.result.reason

    return send


def test_every_output_gives_the_true_depth(stream):
    out, _ = stream(FRAME)
    assert {stamp_of(message) for message in out.values()} == {FRAME} and len(out) == 7
    for cloud in (out["points2"], out["map_points"]):
        assert np.median(cloud.data.view(POINT)["z"]) == pytest.approx(1, rel=0.01)
    assert np.nanmedian(out["depth/image"].data.view("<f4")) == pytest.approx(1, rel=0.01)
    message, answered = out["disparity"], out["confidence"].data > 0
    values = message.image.data.view("<f4")
    assert message.f * message.t / np.median(values[answered]) == pytest.approx(1, rel=0.01)
    assert (message.min_disparity, message.max_disparity) == (-2, 250)
    assert (values[~answered] == -3).all() and (values[answered] >= -2).all()
    fields = [(f.name, f.offset, f.datatype) for f in out["points2"].fields]
    assert fields == [
        ("x", 0, 7),
        ("y", 4, 7),
        ("z", 8, 7),
        ("confidence", 12, 2),
        ("intensity", 13, 2),
    ]
    assert out["depth/left_image"].data.tobytes() == PLANE[0].tobytes()


def test_a_knocked_camera_is_refused_until_it_is_right_again(stream):
    smooth = [
        cv2.GaussianBlur(image, (1, 0), 1, sigmaY=1.5) for image in pairs.shifted(80, 160, 12)
    ]
    for number in (1, 2):
        out, reason = stream(number * FRAME, (smooth[0], np.roll(smooth[1], 6, 0)))
        assert "6.0 px too low" in reason and out["points2"].width == out["map_points"].width == 0
        assert np.isnan(out["depth/image"].data.view("<f4")).all()
    assert stream(3 * FRAME, pairs.noisy(smooth))[0]["points2"].width > 0


def test_a_knock_to_a_real_camera_shows_in_the_very_next_frame(make_matcher, stream):
    if make_matcher().engine.description == "CUDA (emulator)":
        pytest.skip("full frames are slow on the emulator")
    left, right = pairs.infrared("kitchen_morning_on")
    assert stream(FRAME, (left, right))[1] == stream(2 * FRAME, (left, right))[1] == ""
    assert "rows do not line up" in stream(3 * FRAME, pairs.noisy((left, np.roll(right, 6, 0))))[1]


def test_a_frozen_camera_gives_no_depth_and_a_blind_one_its_true_reason(stream):
    left, right = PLANE
    assert stream(FRAME)[1] == stream(2 * FRAME)[1] == ""
    out, reason = stream(3 * FRAME, (np.roll(left, 2, axis=1), right))
    assert (
        "the right camera is frozen" in reason
        and out["points2"].width == out["map_points"].width == 0
    )
    assert np.isnan(out["depth/image"].data.view("<f4")).all() and "disparity" not in out
    for number in (4, 5):
        out, reason = stream(number * FRAME, (np.roll(left, number, axis=1), np.zeros_like(right)))
        assert "the right image is blank" in reason and out["points2"].width == 0
    assert stream(6 * FRAME)[1] == ""


def test_a_late_camera_gives_no_depth(stream):
    height, width = PLANE[0].shape
    wide, places = pairs.shifted(height, width + 12, 12), [0, 0, 0, 0, 3, 6, 9]
    for number in range(1, len(places)):
        views = [side[:, places[number - late] :][:, :width] for late, side in enumerate(wide)]
        out, reason = stream(number * FRAME, pairs.noisy(views, seed=number))
    assert "the right camera is late" in reason and out["points2"].width == 0
    assert np.isnan(out["depth/image"].data.view("<f4")).all()


def test_a_covered_lens_is_noted_on_its_frames(make_matcher, monkeypatch):
    monkeypatch.setattr(processor, "Matcher", lambda **_: make_matcher())
    mailbox, worker = Mailbox(Options()), processor.Processor(PARAMETERS.settings)
    parameters, (left, right) = Parameters(worker.matcher.settings), PLANE
    covered, warnings = right.copy(), []
    covered[40:] = 10
    for second in (1, 2):
        put(mailbox, second * 10**9, (left, covered))
        job = mailbox.take(0)
        warnings.append(worker.process(job.pair, job.calibrations, parameters, set()).lens_warning)
    assert not warnings[0] and "the right lens is smeared or covered" in warnings[1]


def test_live_changes_reach_the_very_next_frame(stream):
    cloud = stream(FRAME, changes={"baseline": 0.1})[0]["points2"]
    assert np.median(cloud.data.view(POINT)["z"]) == pytest.approx(2, rel=0.01)
    assert stream(2 * FRAME, changes={"max_depth": 0.5})[0]["points2"].width == 0


def taken_with(options, frames, skew=0):
    """The numbers of the frames that come out of a mailbox."""
    mailbox, numbers = Mailbox(options), []
    for number, pair in enumerate(frames, 1):
        put(mailbox, number * FRAME, pair, options=options, skew=skew)
        if mailbox.take(0):
            numbers.append(number)
    return numbers


def test_max_rate():
    assert taken_with(Options(), [PLANE] * 7) == [1, 2, 3, 4, 5, 6, 7]
    assert taken_with(Options(max_rate=10.0), [PLANE] * 7) == [1, 4, 7]


def test_projector_frames():
    dark = [cv2.GaussianBlur(image, (0, 0), 3) for image in PLANE]
    assert taken_with(Options(), [dark, PLANE] * 2) == [1, 2, 3, 4]
    assert taken_with(Options(projector_frames="lit"), [dark, PLANE] * 2) == [2, 4]


def test_sync_tolerance_ms():
    assert taken_with(Options(), [PLANE] * 3, skew=900_000) == [1, 2, 3]
    assert taken_with(Options(), [PLANE] * 3, skew=1_100_000) == []
    assert taken_with(Options(sync_tolerance_ms=5.0), [PLANE] * 3, skew=4_000_000) == [2, 3]


def test_calibration_missing_then_sent_once_then_changed(stream, monkeypatch):
    monkeypatch.setattr("stereo_conf_node.stream.mailbox._FIRST_CALIBRATION_WAIT", 0)
    out, reason = stream(FRAME, with_infos=False)
    assert "no calibration on left/camera_info or right" in reason and out["points2"].width == 0
    stream(2 * FRAME)
    wider = CAMERA._replace(baseline=0.1)
    for stamp, changes, depth in ((3, dict(with_infos=False), 1), (4, dict(camera=wider), 2)):
        cloud = stream(stamp * FRAME, **changes)[0]["points2"]
        assert np.median(cloud.data.view(POINT)["z"]) == pytest.approx(depth, rel=0.01)


def test_a_waiting_pair_keeps_its_own_calibration():
    mailbox = Mailbox(PARAMETERS.options)
    put(mailbox, FRAME)
    put(mailbox, 2 * FRAME, camera=CAMERA._replace(baseline=0.1))
    assert [mailbox.take(0).calibrations[1].x for _ in range(2)] == pytest.approx([0.05, 0.1])


def test_the_newest_pair_wins_once_the_matcher_is_too_slow(monkeypatch):
    mailbox, taken = Mailbox(PARAMETERS.options), []
    clock = SimpleNamespace(monotonic=lambda: 1 + 0.02 * len(taken))
    monkeypatch.setattr("stereo_conf_node.stream.mailbox.time", clock)
    for turn in range(8):
        for number in range(3):
            put(mailbox, (3 * turn + number + 1) * FRAME)
        taken.append(stamp_of(mailbox.take(0).pair.left) // FRAME)
    assert taken[-3:] == [18, 21, 24] and mailbox.dropped == 16


@pytest.mark.parametrize("is_the_first", [True, False])
def test_a_late_calibration_wakes_the_waiting_matcher(monkeypatch, is_the_first):
    monkeypatch.setattr("stereo_conf_node.stream.mailbox._CALIBRATION_WAIT", 60)
    mailbox = Mailbox(PARAMETERS.options)
    if not is_the_first:
        put(mailbox, 1, camera=CAMERA._replace(baseline=0.1))
        mailbox.take(0)
    put(mailbox, FRAME, with_infos=False)
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(mailbox.take, 60)
        time.sleep(0.1)
        for side, info in enumerate(MESSAGES.inputs(header(FRAME), PLANE, CAMERA)[0]):
            mailbox.put_calibration(side, FRAME, from_message(info))
        assert job.result(timeout=30).calibrations[1].x == pytest.approx(0.05)
