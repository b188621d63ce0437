"""Each back end resamples, confines and probes as the oracle does, and so as the other."""

import numpy as np
import pytest
from support import cameras, geometry_oracle, pairs, stages

from stereo_conf_node import Camera, Matcher
from stereo_conf_node.backends.engine import NO_PROJECTION, Staged
from stereo_conf_node.geometry.misalignment import Misalignment
from stereo_conf_node.geometry.views import View, warp_for
from stereo_conf_node.selection import selection_for
from stereo_conf_node.settings import Settings


def check(engine, pair, warp):
    with engine.frame(pair[0].shape) as geometry:
        loaded_warp = engine.load_warp(geometry, warp)
        images = engine.resample(engine.load(geometry, *pair), loaded_warp)
        grades = engine.grade([engine.search(images)])
        pixels, before = stages.pixels(engine, images), stages.grades(engine, grades)
        grades = engine.confine(grades, loaded_warp)
        cut = engine.select(grades, selection_for(Settings(), None))
        emitted = engine.emit(cut, NO_PROJECTION, set())
        probes = engine.collect(Staged(emitted, engine.probe(grades))).probes
        confined = stages.grades(engine, grades)["confidence"]

    disparity, confidence = before["answer"], before["confidence"]
    np.testing.assert_array_equal(pixels, geometry_oracle.resample(pair, warp))
    seen = geometry_oracle.in_view(geometry, disparity, warp.spans)
    np.testing.assert_array_equal(confined, confidence * seen)
    expected = geometry_oracle.probes(geometry, pixels, disparity, confidence * seen)
    np.testing.assert_array_equal(probes, expected)
    return seen, probes


@pytest.mark.parametrize(
    ("seed", "shape", "lowest"), [(0, (61, 131), 0), (1, (110, 64), -9), (2, (40, 193), 5)]
)
def test_awkward_sizes_and_warps(make_matcher, seed, shape, lowest):
    engine = make_matcher(seed, scales=1, min_disparity=lowest).engine
    camera = Camera(90.0, 91.0, shape[1] / 2, shape[0] / 2, 0.05, cx_offset=1.5)
    lenses = cameras.lenses_for(camera, magnify=1.5)
    for pair in pairs.cluttered(*shape, lowest, 30), pairs.noisy(pairs.shifted(*shape, 12), 4):
        seen, _ = check(engine, pair, warp_for(View(shape, camera, lenses), Misalignment(-1.0)))
        assert 0.1 < seen.mean() < 0.9
        _, probes = check(engine, pair, warp_for(View(shape), Misalignment(0.4, 0.004, -0.003)))
    assert probes[:, 0].mean() > 0.5


@pytest.mark.parametrize("shape", [(2, 2), (3, 70), (70, 3), (19, 19), (20, 21)])
def test_tiny_images(make_matcher, shape):
    pair = np.random.RandomState(0).randint(0, 256, (2, *shape), np.uint8)
    check(
        make_matcher(sum(shape), scales=1).engine,
        pair,
        warp_for(View(shape), Misalignment(2.5, 0.1, 0.1)),
    )


def test_extreme_contrasts_and_sources_overflow_nothing(make_matcher):
    engine, (y, x) = make_matcher(scales=1).engine, np.indices((40, 70))
    for image in (x // 2 + y // 2) % 2 * 255, y // 2 % 2 * 255, 3 * x + y, (x > 30) * 255, 0 * x:
        pair = image.astype(np.uint8), 255 - image.astype(np.uint8)
        check(engine, pair, warp_for(View(x.shape), Misalignment(2.0)))
    check(engine, pairs.shifted(40, 70, 3), warp_for(View(x.shape), Misalignment(1e6, 3e3, 3e3)))


def test_a_corrected_and_a_rectified_frame_equal_the_cpu(make_matcher):
    pytest.importorskip("numba")
    camera = Camera(120.0, 120.0, 79.5, 39.5, 0.05)
    lenses, pair = cameras.lenses_for(camera), pairs.noisy(pairs.shifted(80, 160, 9))
    matcher, reference = make_matcher(), Matcher(backend="cpu")
    for images, given in (
        (cameras.knocked(pair, 2.4), None),
        (cameras.raw(pair, camera, lenses), lenses),
    ):
        result, expected = (m.match(*images, camera, lenses=given) for m in (matcher, reference))
        assert result.trusted_share > 0.4 and result.row_error == expected.row_error
        assert result.points.tobytes() == expected.points.tobytes()


@pytest.mark.parametrize("down", [0, 2.4, 7])
def test_a_steady_frame_has_one_upload_and_one_wait(emulate, down):
    log, pair = emulate().log, cameras.knocked(pairs.shifted(80, 160, 9), down)
    matcher = Matcher()
    matcher.match(*pair)
    log.clear()
    assert matcher.match(*pair).row_error == pytest.approx(down, abs=0.1)
    calls = [entry[0] for entry in log]
    assert [call for call in calls if call != "download"] == ["upload", "graph", "wait"]
    assert ("resample" in log[calls.index("graph")][1]) == bool(down)
