"""Each setting does what the manual says, judged without the product's own conversions."""

import numpy as np
import pytest
from support import pairs

from stereo_conf_node import Camera

CAMERA = Camera(200.0, 200.0, 79.5, 49.5, 0.05)
SLOPE = pairs.noisy(pairs.cluttered(100, 160, 4, 24), 12)  # every confidence, from 0.4 to 4 m
EVERYTHING = dict(min_confidence=0, keep_fraction=1, min_quality=0)


@pytest.fixture
def match(make_matcher):
    matcher = make_matcher(**EVERYTHING)
    usual = matcher.settings._asdict()

    def match_with(**changes):
        matcher.configure(**{**usual, **changes})
        return matcher.match(*SLOPE, CAMERA)

    return match_with


def test_min_depth_and_max_depth(match):
    depth = match().depth
    depth[np.isnan(depth)] = 0
    inside = (depth >= 0.6) & (depth <= 0.9)
    assert inside.any() and (depth > 0.9).any() and ((depth > 0) & (depth < 0.6)).any()
    np.testing.assert_array_equal(match(min_depth=0.6, max_depth=0.9).trusted, inside)


@pytest.mark.parametrize("floor", [0.8, 0.9])
def test_min_confidence(match, floor):
    everything = match(min_confidence=0.55)  # above the unproven answers
    expected = everything.trusted & (everything.confidence >= 255 * floor)
    assert 0 < expected.sum() < everything.trusted.sum()
    np.testing.assert_array_equal(match(min_confidence=floor).trusted, expected)


def test_min_confidence_wins_over_a_lower_sure_confidence(match):
    result = match(min_confidence=0.9, sure_confidence=0.5, keep_fraction=0.1)
    np.testing.assert_array_equal(result.trusted, match(min_confidence=0.9).trusted)


def test_keep_fraction_and_the_reported_cut(match):
    eligible = match(min_confidence=0.55)
    result = match(min_confidence=0.55, keep_fraction=0.4, sure_confidence=1)
    assert result.trusted.sum() / eligible.trusted.sum() == pytest.approx(0.4, abs=0.05)
    kept, dropped = (result.confidence[eligible.trusted & (result.trusted == b)] for b in (1, 0))
    assert np.median(dropped) < 255 * result.cut_confidence <= np.median(kept) + 1
    assert result.trusted_share == result.trusted.mean()


def test_sure_confidence(match):
    result, sure = match(keep_fraction=0, sure_confidence=0.9), match(min_confidence=0.9)
    assert sure.trusted.any() and result.trusted[sure.trusted].all()
    assert result.trusted.sum() < 1.1 * sure.trusted.sum() < match().trusted.sum()
    assert not match(keep_fraction=0, sure_confidence=1).trusted.any()


def test_a_thin_thing_is_sure_at_a_lower_confidence(make_matcher):
    pole = pairs.with_panel(pairs.shifted(100, 160, 6), pairs.texture(90, 7, 1), 5, 81, 14)
    result = make_matcher(keep_fraction=0, sure_confidence=0.97).match(*pairs.noisy(pole, 30))
    spared = result.trusted & (result.confidence < 0.95 * 255)
    assert spared[5:95, 81:88].sum() > max(20, spared.sum() / 2)


def test_min_quality(match):
    quality = match().quality
    assert match(min_quality=quality - 0.01).usable
    result = match(min_quality=quality + 0.01)
    assert not result.usable and not len(result.points) and result.quality == quality


def test_cloud_step(match):
    depth = match().depth[::3, ::3]
    np.testing.assert_array_equal(match(cloud_step=3).points["z"], depth[np.isfinite(depth)])


def test_min_disparity(make_matcher):
    pair = pairs.noisy(pairs.shifted(60, 160, -10))
    assert np.nanmedian(make_matcher(min_disparity=-20).match(*pair).disparity) == pytest.approx(
        -10, abs=0.1
    )
    assert not make_matcher().match(*pair).usable


@pytest.mark.parametrize(("scales", "reached"), [(1, [12]), (2, [12, 24]), (3, [12, 24, 48])])
def test_each_scale_doubles_the_reach(make_matcher, scales, reached):
    matcher, found = make_matcher(scales=scales, num_disparities=16), []
    for disparity in (12, 24, 48, 70):
        result = matcher.match(*pairs.noisy(pairs.shifted(96, 240, disparity)))
        assert (np.abs(result.disparity[result.trusted] - disparity) < 2).all()
        found += [disparity] if result.trusted[:, disparity:].mean() > 0.7 else []
    assert found == reached and matcher.settings.max_disparity == 15 * 2 ** (scales - 1)
