"""From input messages to output messages, without ROS, so that it also runs on Python 3.6."""

import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from support import pairs
from support.messages import PlainMessages, header

from stereo_conf_node import Camera
from stereo_conf_node.stream import processor
from stereo_conf_node.stream.mailbox import Mailbox
from stereo_conf_node.stream.messages import TOPICS
from stereo_conf_node.stream.pairing import stamp_of
from stereo_conf_node.stream.parameters import Parameters

CAMERA = Camera(200.0, 200.0, 79.5, 39.5, 0.05, cx_offset=2.0)
PLANE = pairs.noisy(pairs.shifted(80, 160, 12))
MESSAGES, PARAMETERS = PlainMessages(), Parameters()
FRAME = 33_000_000


def put(mailbox, stamp, pair=PLANE, camera=CAMERA, with_infos=True):
    infos, images = MESSAGES.inputs(header(stamp), pair, camera)
    for side in (0, 1):
        mailbox.put_image(side, images[side], PARAMETERS.options)
        if with_infos:
            mailbox.put_info(side, infos[side])


@pytest.fixture
def stream(make_matcher, monkeypatch):
    monkeypatch.setattr(processor, "Matcher", lambda **_: make_matcher())
    mailbox, worker = Mailbox(PARAMETERS.options), processor.Processor(PARAMETERS.settings)
    parameters = PARAMETERS._replace(settings=worker.matcher.settings)

    def send(*arguments, **options):
        put(mailbox, *arguments, **options)
        job = mailbox.take(0)
        outputs = {"points", "depth", "disparity", "confidence"}
        frame = worker.process(job.pair, job.calibrations, parameters, outputs)
        return dict(MESSAGES.outputs(frame, TOPICS, parameters.settings)), frame.result.reason

    return send


def test_every_output_gives_the_true_depth(stream):
    out, _ = stream(FRAME)
    assert {stamp_of(message) for message in out.values()} == {FRAME} and len(out) == 5
    assert np.median(out["points2"].data.view("<f4")[2::4]) == pytest.approx(1, rel=0.01)
    assert np.nanmedian(out["depth/image"].data.view("<f4")) == pytest.approx(1, rel=0.01)
    message, answered = out["disparity"], out["confidence"].data > 0
    values = message.image.data.view("<f4")
    assert message.f * message.t / np.median(values[answered]) == pytest.approx(1, rel=0.01)
    assert (message.min_disparity, message.max_disparity) == (-2, 61)
    assert (values[~answered] == -3).all() and (values[answered] >= -2).all()
    fields = [(f.name, f.offset, f.datatype) for f in out["points2"].fields]
    assert fields == [("x", 0, 7), ("y", 4, 7), ("z", 8, 7), ("confidence", 12, 2)]


def test_a_knocked_camera_is_refused_until_it_is_right_again(stream):
    # Texture that is smooth down the columns still matches when it slips by two rows.
    smooth = [
        cv2.GaussianBlur(image, (1, 0), 1, sigmaY=1.5) for image in pairs.shifted(80, 160, 12)
    ]
    for number in (1, 2):
        out, reason = stream(number * FRAME, (smooth[0], np.roll(smooth[1], 2, 0)))
        assert "2.0 px too low" in reason and out["points2"].width == 0
        assert np.isnan(out["depth/image"].data.view("<f4")).all()
    assert stream(3 * FRAME, smooth)[0]["points2"].width > 0


def test_a_knock_to_a_real_camera_shows_in_the_very_next_frame(make_matcher, stream):
    if make_matcher().engine.description == "CUDA (emulator)":
        pytest.skip("full frames are slow on the emulator")
    left, right = pairs.infrared("kitchen_morning_on")
    assert stream(FRAME, (left, right))[1] == stream(2 * FRAME, (left, right))[1] == ""
    assert "rows do not line up" in stream(3 * FRAME, (left, np.roll(right, 2, 0)))[1]


def test_calibration_missing_then_sent_once_then_changed(stream):
    out, reason = stream(FRAME, with_infos=False)
    assert "no calibration on left/camera_info or right" in reason and out["points2"].width == 0
    stream(2 * FRAME)
    wider = CAMERA._replace(baseline=0.1)
    for stamp, changes, depth in ((3, dict(with_infos=False), 1), (4, dict(camera=wider), 2)):
        cloud = stream(stamp * FRAME, **changes)[0]["points2"]
        assert np.median(cloud.data.view("<f4")[2::4]) == pytest.approx(depth, rel=0.01)


def test_a_waiting_pair_keeps_its_own_calibration():
    mailbox = Mailbox(PARAMETERS.options)
    put(mailbox, FRAME)
    put(mailbox, 2 * FRAME, camera=CAMERA._replace(baseline=0.1))
    assert [mailbox.take(0).calibrations[1].x for _ in range(2)] == pytest.approx([0.05, 0.1])


def test_the_newest_pair_wins_once_the_matcher_is_too_slow():
    mailbox, taken = Mailbox(PARAMETERS.options), []
    for turn in range(8):
        for number in range(3):
            put(mailbox, (3 * turn + number + 1) * FRAME)
        taken.append(stamp_of(mailbox.take(0).pair.left) // FRAME)
        time.sleep(0.02)
    assert taken[-3:] == [18, 21, 24] and mailbox.dropped == 16


def test_a_late_calibration_wakes_the_waiting_matcher(monkeypatch):
    monkeypatch.setattr("stereo_conf_node.stream.mailbox._CALIBRATION_WAIT", 8)
    mailbox = Mailbox(PARAMETERS.options)
    put(mailbox, FRAME, with_infos=False)
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(mailbox.take, 0)
        time.sleep(0.1)
        for side, info in enumerate(MESSAGES.inputs(header(FRAME), PLANE, CAMERA)[0]):
            mailbox.put_info(side, info)
        assert all(job.result(timeout=4).calibrations)
