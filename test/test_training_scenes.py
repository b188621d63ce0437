"""The scenes that the grader's network learns from, and those that it is chosen on."""

import functools
import itertools
from collections import Counter
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from stereo_conf_node.evaluation.scenes import Scene
from stereo_conf_node.simulation import Sensor, furnished_room
from stereo_conf_node.training import augmentation, corpus
from stereo_conf_node.training.augmentation import NOWHERE, SHAPES, crop
from stereo_conf_node.training.corpus import KINDS, STEPS, UNKNOWN, render
from stereo_conf_node.training.validation import HazardView, hazard_views, score_hazards


@functools.lru_cache(maxsize=None)
def scenes():
    """Smaller than any crop, as a user's may be."""
    frame = Sensor(width=320, height=200, noise=0.3, right_gain=1, zoom=2).capture(
        furnished_room(1)
    )
    truth = frame.disparity.copy()
    truth[90:100, 50:80] = np.nan
    return [Scene("room", frame.left, frame.right, truth, 32)]


@functools.lru_cache(maxsize=None)
def rendered(kind):
    return render(kind, 1, scenes())


def best_offset(left, right, truth, offsets):
    """What to add to the truth for the right image to look most like the left."""
    y, x = np.indices(truth.shape, np.float32)
    seen = np.nan_to_num(x - truth) > 4
    left, right = (cv2.Sobel(np.float32(side), -1, 1, 0, ksize=5) for side in (left, right))

    def mismatch(offset):
        columns = np.float32(x - np.nan_to_num(truth) - offset)
        return np.sqrt(np.abs(cv2.remap(right, columns, y, cv2.INTER_LANCZOS4) - left)[seen]).mean()

    return min(offsets, key=mismatch)


def test_a_stretched_render_has_few_different_rows_and_keeps_each_with_its_truth():
    original = rendered("layered")
    tall = augmentation.stretched(original, np.random.RandomState(0))
    rows = [
        {(*map(bytes, r.pair[:, y]), bytes(row)) for y, row in enumerate(r.truth)}
        for r in (tall, original)
    ]
    assert tall.truth.shape == original.truth.shape and len(rows[0]) <= 13 and rows[0] <= rows[1]


@pytest.mark.parametrize("kind", KINDS)
def test_the_truth_warps_the_right_image_onto_the_left(kind):
    _, pair, stored, _ = rendered(kind)
    assert (pair.dtype, stored.dtype, pair.shape) == (np.uint16, np.int16, (2, *stored.shape))
    truth = np.where(stored == UNKNOWN, np.nan, stored / STEPS)
    # Sampling moves an upright edge by up to a quarter pixel, and a pattern's edges all alike.
    step = 0.5 if kind in ("stripes", "blinds", "railings") else 0.15
    assert best_offset(*pair, truth, [-1, -step, 0, step, 1]) == 0


@pytest.mark.parametrize("kind", ["real_dotted", "layered", "railings"])
def test_a_seed_decides_a_render_and_its_crops(kind):
    first, again = rendered(kind), render(kind, 1, scenes())
    crops = [crop(source, np.random.RandomState(0)) for source in (first, again)]
    np.testing.assert_equal(tuple(first), tuple(again))
    np.testing.assert_equal(*map(tuple, crops))
    assert not np.array_equal(first.pair, render(kind, 3, scenes()).pair)


def test_the_corpus_has_each_kinds_share_and_repeats_no_seed(monkeypatch):
    monkeypatch.setattr(corpus, "render", lambda kind, seed, _: (kind, seed))
    drawn = list(corpus.corpus([], 2, 400))
    assert len(set(drawn)) == 400
    generated = {kind: share for kind, share in KINDS.items() if kind not in corpus.REAL}
    shares = {kind: 400 * share / sum(generated.values()) for kind, share in generated.items()}
    assert Counter(kind for kind, _ in drawn) == pytest.approx(shares, abs=1)


def test_crops_have_the_fixed_shapes_and_some_lie_outside_the_search():
    random = np.random.RandomState(0)
    crops = [crop(rendered(kind), random) for kind in KINDS for _ in range(20)]
    assert {c.left.shape for c in crops} == set(SHAPES)
    assert all(c.left.shape == c.right.shape == c.truth.shape for c in crops)
    assert {(c.left.dtype.name, c.right.dtype.name, c.truth.dtype.name) for c in crops} == {
        ("uint8", "uint8", "float32")
    }
    assert {c.num_disparities for c in crops} == {32, 64, 128}
    beyond = [(np.nan_to_num(c.truth) > c.num_disparities).mean() > 0.25 for c in crops]
    assert 0.1 < np.mean(beyond) < 0.4
    assert 0 < np.mean([(c.truth == NOWHERE).mean() > 0.1 for c in crops]) < 0.05


def test_a_crops_truth_follows_its_shift_and_flip(monkeypatch):
    monkeypatch.setattr(augmentation, "_SPOILT_SHARE", 0)
    random = np.random.RandomState(0)
    for _ in range(16):
        _, left, right, truth, _ = crop(rendered("real_dotted"), random)
        assert best_offset(left, right, truth, [-1, 0, 1]) == 0


def test_hazard_views_are_whole_frames_with_a_subject():
    lit, unlit = itertools.islice(hazard_views(0), 2)
    assert (lit.name, unlit.name) == ("stripes_lit", "stripes_unlit")
    assert all(plane.shape == (480, 848) for plane in lit[1:])
    assert lit.left.dtype == np.uint8 and lit.subject.mean() > 0.05


@pytest.mark.parametrize(
    "answer, score", [(20.0, (1, 0, 0)), (5.0, (0, 1, 0.25)), (40.0, (0, 1, 1))]
)
def test_a_railings_gaps_may_take_its_depth_but_no_other(answer, score):
    bars = np.tile(np.arange(200) % 4 == 0, (8, 1))
    view = HazardView("railings_lit", bars, bars, np.where(bars, 20.0, 5.0), bars)
    result = SimpleNamespace(disparity=np.full(bars.shape, answer), trusted=np.ones_like(bars))
    assert score_hazards(lambda *_: result, [view]) == {"railings_lit": score}
