"""Each value and state of the diagnostics, on a clock that the test turns."""

from types import SimpleNamespace

import pytest
from support.messages import FRAME, put, stamped

from stereo_conf_node import Camera, Result
from stereo_conf_node.stream import health, mailbox
from stereo_conf_node.stream.health import ERROR, OK, WARN
from stereo_conf_node.stream.pairing import LEFT
from stereo_conf_node.stream.parameters import Options
from stereo_conf_node.stream.processor import Frame

GOOD = Frame(
    None,
    Result(True, "", 0.7, 0.6, 0.9, row_error=0.4, blind_ahead=0.1, camera=Camera(1, 1, 0, 0, 1)),
)


class Watched:
    def __init__(self, monkeypatch):
        self.now, self.stamp, self.options = 100.0, 0, Options()
        for module in (health, mailbox):
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.mailbox = mailbox.Mailbox(self.options)
        self.health = health.Health(self.mailbox)
        self.health.backend = "cpu"

    def second(self, pairs=30, matched=30, frame_ms=10.0, frame=GOOD, **found):
        for _ in range(pairs):
            self.stamp += FRAME
            put(self.mailbox, self.stamp, options=self.options)
            if matched and self.mailbox.take(0):
                self.health.note_frame(frame, frame_ms / 1000, frame_ms / 1000 + 0.002)
                matched -= 1
        self.now += 1
        return self.health.report(self.options, **found)


@pytest.fixture
def node(monkeypatch):
    watched = Watched(monkeypatch)
    assert watched.second(frame_ms=500).level == OK  # the first frames allocate
    return watched


def test_every_value(node):
    node.options = Options(max_rate=10.1, budget_ms=40.0)
    node.mailbox.put_image(LEFT, stamped(node.stamp + FRAME // 2), node.options)
    node.health.note_frame(GOOD._replace(result=Result(False, "fog", 0, 0, 1)), 9, 9)
    node.now += 1
    assert node.second().values == {
        "backend": "cpu",
        "input_rate_hz": "15.0",
        "output_rate_hz": "5.5",
        "pairs": "60",
        "unpaired": "1",
        "skipped": "20",
        "dropped": "0",
        "published": "41",
        "refused": "1",
        "budget_ms": "40",
        "frame_ms": "10.000",
        "latency_ms": "12.000",
        "frame_quality": "0.700",
        "trusted_share": "0.600",
        "cut_confidence": "0.900",
        "blind_ahead": "0.100",
        "refusal": "fog",
        "row_error_px": "0.400",
        "input_images": "rectified",
    }
    report = node.second()
    assert (report.level, report.state, report.values["refusal"]) == (OK, "running", "")


def test_over_budget_means_over_the_budget(node):
    assert node.second(frame_ms=28.93).state == "running"
    report = node.second(frame_ms=31)
    assert (report.level, report.state) == (WARN, "over budget")
    assert report.message.startswith("frames take 31.0 ms, and the budget is 28.9 ms")
    node.options = Options(budget_ms=35.0)
    assert node.second(frame_ms=31).state == "running"


@pytest.mark.parametrize(
    ("frame_ms", "cause"), [(26.1, "every 16.7 ms, and a frame takes 26.1"), (5, "in a burst")]
)
def test_drops_within_the_budget_have_their_own_cause(node, frame_ms, cause):
    report = node.second(pairs=65, matched=38, frame_ms=frame_ms)
    assert (report.level, report.state, report.values["dropped"]) == (WARN, "dropping", "22")
    assert report.message.startswith("22 of 60 pairs were dropped") and cause in report.message


def test_a_stalled_subscriber_is_named_before_the_slow_frames_that_it_causes(node):
    report = node.second(frame_ms=40, transport=["a subscriber"])
    assert (report.level, report.state, report.message) == (WARN, "transport", "a subscriber")


def test_a_dirty_lens_shows_whether_or_not_frames_are_refused(node):
    dirty = GOOD._replace(lens_warning="smeared")
    report = node.second(frame=dirty)
    assert (report.level, report.state, report.message) == (WARN, "dirty lens", "smeared")
    report = node.second(
        frame=dirty._replace(result=GOOD.result._replace(usable=False, reason="fog"))
    )
    assert (report.level, report.state, report.message) == (WARN, "refusing", "smeared; fog")


def test_a_blind_patch_ahead(node):
    report = node.second(frame=GOOD._replace(result=GOOD.result._replace(blind_ahead=0.45)))
    assert (report.level, report.state) == (WARN, "blind ahead") and "45% of" in report.message


def test_a_drifting_camera_with_raw_images(node):
    result = GOOD.result._replace(warning="knocked", rectified=True)
    report = node.second(frame=GOOD._replace(result=result))
    assert (report.level, report.state, report.message) == (WARN, "drifting", "knocked")
    assert report.values["input_images"] == "raw"


def test_bad_input_silence_and_a_misspelt_name(node):
    unmatched = Frame(None, Result(False, "sepia", 0, 0, 1))
    reports = [
        node.second(frame=unmatched),
        node.second(pairs=0, silences=["nothing"]),
        node.second(misspelt=["max_dept"]),
        node.second(pairs=0),
    ]
    assert [(r.level, r.state, r.message) for r in reports] == [
        (ERROR, "bad input", "sepia"),
        (ERROR, "starved", "nothing"),
        (WARN, "misconfigured", "max_dept"),
        (OK, "running", "waiting for images"),
    ]


def test_images_that_lose_their_partners(node):
    for _ in range(10):
        node.stamp += FRAME
        node.mailbox.put_image(LEFT, stamped(node.stamp), node.options)
    report = node.second(pairs=20)
    assert (report.level, report.state) == (WARN, "losing images")
    assert report.message.startswith("10 of 50 images") and "large-message" in report.message


def test_pairs_wait_for_the_first_calibration_but_not_for_ever(monkeypatch):
    node = Watched(monkeypatch)
    put(node.mailbox, FRAME, with_infos=False)
    node.now += 3
    assert node.mailbox.take(0) is None
    assert node.health.report(node.options).message == "waiting for the first calibration"
    node.now += 1
    assert node.mailbox.take(0).calibrations == [None, None]
