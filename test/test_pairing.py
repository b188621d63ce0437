import numpy as np
import pytest
from support import pairs
from support.messages import stamped

from stereo_conf_node import InputError
from stereo_conf_node.simulation import Sensor, furnished_room
from stereo_conf_node.stream.pairing import LEFT, RIGHT, Pairer
from stereo_conf_node.stream.thinning import LitFrames, RateLimit

MS = 1_000_000


def feed(events, tolerance=MS):
    """`events` are (side, stamp, label); returns the labels of the pairs."""
    pairer = Pairer()
    found = [pairer.add(side, stamped(at, label=label), tolerance) for side, at, label in events]
    return [(pair.left.label, pair.right.label) for pair in found if pair], pairer


@pytest.mark.parametrize("seed", range(40))
def test_every_whole_pair_and_no_other_despite_loss_jitter_lag_and_loops(seed):
    random = np.random.RandomState(seed)
    period, lag = int(random.choice([3.3, 11.1, 33.3]) * MS), random.uniform(-8, 8)
    arrivals, whole = [], []
    for number in range(180):
        heard = [side for side in (LEFT, RIGHT) if number % 60 < 2 or random.rand() > 0.15]
        whole += [(number, number)] * (len(heard) == 2)
        for side in heard:
            stamp = 10**18 + number % 60 * period + side * random.randint(-MS // 2, MS // 2)
            arrivals.append((number + side * lag + 20 * (number // 60), side, stamp, number))
    events = [arrival[1:] for arrival in sorted(arrivals)]
    assert feed(events, int(random.choice([1, 100])) * MS)[0] == whole


def test_a_skew_is_measured_and_a_tolerance_accepts_it():
    events = [(side, (33 * n + 4 * side) * MS, n) for n in range(1, 100) for side in (LEFT, RIGHT)]
    found, pairer = feed(events)
    assert (found, pairer.skew, pairer.unpaired) == ([], 4 * MS, 198)
    assert feed(events, 5 * MS)[0][-98:] == [(n, n) for n in range(2, 100)]


def test_a_silent_side_does_not_fill_memory():
    events = [(LEFT, n * 33 * MS, n) for n in range(1, 1000)]
    assert feed([*events, (RIGHT, 33 * MS, 1), (RIGHT, 999 * 33 * MS, 999)])[0] == [(999, 999)]


def test_unstamped_images_are_refused():
    with pytest.raises(InputError, match="left images have no stamps"):
        feed([(LEFT, 0, 0), (RIGHT, 0, 0), (LEFT, 0, 1)])


@pytest.mark.parametrize("rate", [5, 10, 20, 30, 100])
def test_the_rate_limit_holds_through_a_loop(rate):
    limit, jitter = RateLimit(), np.random.RandomState(0).randint(0, MS, 600)
    stamps = [int(n % 300 * 1e9 / 30 + jitter[n]) for n in range(600)]
    assert sum(limit.admits(stamp, rate) for stamp in stamps) == pytest.approx(
        20 * min(rate, 30), abs=2
    )


def test_lit_frames_are_told_from_dark_ones():
    lit, dark = (Sensor(424, 240, projector=p).capture(furnished_room(3)).left for p in (120, 0))
    frames = LitFrames()
    assert [frames.is_lit(image) for image in [dark, lit] * 4] == [None, True] + [False, True] * 3
    assert all([frames.is_lit(lit) for _ in range(8)])


def test_lit_frames_of_a_real_camera():
    frames, images = LitFrames(), [pairs.infrared(f"kitchen_night_{p}")[0] for p in ("off", "on")]
    assert [frames.is_lit(image) for image in images * 2] == [None, True, False, True]
