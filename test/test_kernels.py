"""Each back end gives the oracle's bytes, and so each other's."""

import functools
from types import SimpleNamespace

import numpy as np
import pytest
from support import oracle, pairs, stages, thin_oracle

from stereo_conf_node import Camera, Matcher
from stereo_conf_node.backends.engine import Matrix, Staged
from stereo_conf_node.backends.network import matrix_shapes
from stereo_conf_node.evaluation.tracing import Trace
from stereo_conf_node.map_grid import grid_for
from stereo_conf_node.matcher import search_pyramid
from stereo_conf_node.model import to_json
from stereo_conf_node.selection import projection_for, selection_for
from stereo_conf_node.simulation import Sensor, furnished_room

CAMERA = Camera(90.0, 91.0, 40.3, 20.7, 0.05, cx_offset=-0.37)
EMITTED = ("disparity", "confidence", "trusted", "depth", "points", "parallax", "left_image")
OUTPUTS = (*EMITTED, "map_points")


def assert_same_bytes(result, expected):
    for name in OUTPUTS:
        actual, wanted = getattr(result, name), expected[name]
        assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape), name
        np.testing.assert_array_equal(
            actual.view(np.uint8), wanted.view(np.uint8), f"the output {name}"
        )


def check(matcher, left, right, camera=CAMERA):
    """The stages alone: `match` might go on to correct the pair, or refuse it."""
    selection = selection_for(matcher.settings, camera)
    projection = projection_for(camera, left.shape)
    program = matcher.engine.program
    grid = grid_for(camera, left.shape, program.min_disparity, matcher.settings.voxel_size)
    expected = oracle.match(left, right, program, selection, projection)
    graded, width = expected["grades"], left.shape[1]
    expected["map_points"], bins = thin_oracle.thin(
        graded, width, expected["cut"], selection, program, grid, projection
    )
    trace = Trace(matcher)
    with trace.frame(left.shape) as geometry:
        scales = search_pyramid(trace, trace.load(geometry, left, right))
        grades = trace.grade(scales)
        cut = trace.select(grades, selection)
        thinned = trace.thin(cut, grid, projection)
        emitted = trace.emit(cut, projection, set(EMITTED))
        emitted = trace.collect(Staged(emitted, trace.probe(grades), thinned))
    share = emitted.trusted_count / left.size
    result = SimpleNamespace(trusted_share=share, bins=bins, **emitted.arrays)

    engine = matcher.engine
    assert len(scales) == len(expected["scales"]) == matcher.settings.scales
    for scale, (matches, wanted) in enumerate(zip(scales, expected["scales"])):
        np.testing.assert_array_equal(stages.pixels(engine, matches.images), wanted["pair"])
        for name, actual in stages.cells(engine, matches).items():
            np.testing.assert_array_equal(actual, wanted["cells"][name], f"{name} at scale {scale}")
    for name, actual in stages.grades(engine, grades).items():
        np.testing.assert_array_equal(actual, graded[name], f"the grader's {name}")
    assert_same_bytes(result, expected)
    assert result.trusted_share == expected["trusted"].mean()
    assert emitted.patches.sum() == expected["sure"].sum()
    assert emitted.quality == pytest.approx(expected["quality"])
    return result


@pytest.mark.parametrize(
    ("seed", "height", "width", "count", "lowest"),
    [
        (0, 61, 131, 64, 0),
        (1, 150, 67, 8, 0),
        (2, 147, 128, 8, -3),
        (3, 40, 193, 37, -20),
        (4, 33, 160, 37, 9),
        (5, 22, 301, 129, -5),
        (6, 18, 330, 256, 0),
        (7, 14, 257, 65, 0),
    ],
)
def test_awkward_sizes_and_ranges(make_matcher, seed, height, width, count, lowest):
    matcher = make_matcher(seed, num_disparities=count, min_disparity=lowest, min_quality=0)
    check(matcher, *pairs.cluttered(height, width, lowest, lowest + count, seed))
    plane = pairs.noisy(pairs.shifted(height, width, max(lowest + count // 3, 2), seed))
    assert check(matcher, *plane).trusted.mean() > 0.25


@pytest.mark.parametrize(("scales", "lowest"), [(1, 0), (2, -3), (3, 5)])
def test_every_feature_and_tap_counts(make_matcher, tmp_path, scales, lowest):
    """Random weights, so that no wrong input can hide behind a small one."""
    random, model = np.random.RandomState(0), {}
    for name, (outputs, inputs) in matrix_shapes().items():
        weights = np.rint(random.normal(0, 70 / inputs**0.5, (outputs, inputs))).astype(int)
        weights[0, :2] = 127, -127
        model[name] = Matrix(weights, 64 * 56 - 52 * weights.sum(axis=1))
    (tmp_path / "model.json").write_text(to_json(model))
    matcher = make_matcher(
        scales,
        scales=scales,
        min_disparity=lowest,
        confidence_model=tmp_path / "model.json",
        min_quality=0,
    )
    assert 0.05 < check(matcher, *pairs.cluttered(75, 230, lowest, 100)).trusted_share < 0.95


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (2, 2), (3, 5), (7, 64), (9, 65)])
def test_tiny_images(make_matcher, shape):
    left, right = np.random.RandomState(0).randint(0, 256, (2, *shape), np.uint8)
    check(make_matcher(sum(shape), min_quality=0, min_confidence=0), left, right)


@pytest.mark.parametrize("lowest", [-1024, 1024])
def test_a_range_wholly_off_the_image_answers_nothing(make_matcher, lowest):
    result = check(make_matcher(min_disparity=lowest, min_quality=0), *pairs.shifted(12, 40, 3))
    assert np.isnan(result.disparity).all()


@pytest.mark.parametrize("seed", range(3))
def test_ties_break_alike_in_any_order(make_matcher, seed):
    matcher = make_matcher(seed, num_disparities=37, min_quality=0, min_confidence=0)
    y, x = np.indices((36, 90))
    sparse = np.random.RandomState(0).uniform(size=x.shape) < 0.01
    for image in (0 * x, x // 2 % 2 * 255, (x // 4 + y // 4) % 2 * 255, x, sparse * 255):
        check(matcher, image.astype(np.uint8), np.roll(image, -3, 1).astype(np.uint8))


@pytest.mark.parametrize(
    "settings",
    [
        dict(min_confidence=0, keep_fraction=0.4, sure_confidence=1),
        dict(min_confidence=0.3, keep_fraction=1),
        dict(keep_fraction=0, sure_confidence=1),
        dict(keep_fraction=0, sure_confidence=0.9),
        dict(min_confidence=1),
        dict(cloud_step=3, min_depth=0.3, max_depth=0.6),
    ],
)
def test_selections(make_matcher, settings):
    matcher = make_matcher(2, num_disparities=37, min_quality=0, **settings)
    check(matcher, *pairs.cluttered(100, 110, 3, 20))


def test_the_map_cloud_follows_its_voxel_size_and_overflows_alike(make_matcher):
    matcher = make_matcher(4, num_disparities=8, scales=1, min_quality=0)
    plane, camera = pairs.noisy(pairs.shifted(190, 270, 4)), CAMERA._replace(fx=40.0, fy=30.0)
    counts = []
    for voxel_size in (0.005, 0.05, 2):
        matcher.configure(voxel_size=voxel_size)
        counts.append(check(matcher, *plane, camera).bins)
    assert counts[0] > 10_000 > counts[1] > 100 > counts[2] > 0


def test_a_change_of_size_leaves_nothing_behind(make_matcher):
    matcher = make_matcher(min_quality=0)
    for seed, shape in enumerate([(30, 100), (17, 71), (30, 100), (30, 100)]):
        check(matcher, *pairs.cluttered(*shape, 0, 20, seed))


@functools.lru_cache(maxsize=None)
def full_frame():
    pair = Sensor().capture(furnished_room(1000))[:2]
    return pair, Matcher(backend="cpu", threads=1).match(*pair, Sensor().camera, OUTPUTS)._asdict()


def test_a_full_frame_equals_the_cpu(make_matcher):
    pytest.importorskip("numba")
    pair, expected = full_frame()
    assert_same_bytes(make_matcher(5).match(*pair, Sensor().camera, OUTPUTS), expected)
    assert len(expected["points"]) > 200_000
