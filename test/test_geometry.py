"""Knocked cameras and raw images are right or refused. The CPU stands for both back ends."""

import functools
import json
import math
import re

import cv2
import numpy as np
import pytest
from support import cameras, pairs

from stereo_conf_node import InputError, Lens, Lenses, Matcher, alignment
from stereo_conf_node.cli import main
from stereo_conf_node.geometry.calibration import Calibration
from stereo_conf_node.geometry.lenses import lenses_of
from stereo_conf_node.simulation import Sensor, furnished_room, wall

pytest.importorskip("numba")
SENSOR = Sensor()
CAMERA = SENSOR.camera


@functools.lru_cache(maxsize=None)
def room(seed=2000):
    return SENSOR.capture(furnished_room(seed))


def fresh(**settings):
    return Matcher(backend="cpu", **settings)


def assert_as_good(result, healthy, share=0.9):
    both = result.trusted & healthy.trusted
    assert result.usable and result.trusted_share > share * healthy.trusted_share
    assert (np.abs(result.disparity - healthy.disparity)[both] > 1).mean() < 0.01


@pytest.fixture
def count(monkeypatch):
    """Call it for the runs of the stages and the searches since it was last called."""
    calls = []

    def watch(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.append(name) or real(*given))

    def since():
        counts = calls.count("_run"), calls.count("wide_search")
        calls.clear()
        return counts

    watch(Matcher, "_run")
    watch(alignment, "wide_search")
    return since


@pytest.mark.parametrize(
    ("fault", "row_error", "warning"),
    [
        ((0.5,), 0.5, ""),
        ((-1.5,), 1.5, ""),
        ((3.5,), 3.5, "3.5 px too low"),
        ((0, 0.15), 0.64, ""),
        ((-3, -0.3), 3.26, "3.0 px too high and rolled by 0.(29|30) degrees"),
        ((0, 0, 0.993), 0.97, "0.7% too small"),
    ],
)
def test_a_knock_is_corrected_in_its_first_frame_and_then_costs_one_run(
    count, fault, row_error, warning
):
    matcher = fresh()
    healthy = matcher.match(*room()[:2], CAMERA)
    assert count() == (1, 0) and healthy.row_error < 0.1 and not healthy.warning
    first = matcher.match(*cameras.knocked(room(), *fault), CAMERA)
    assert_as_good(first, healthy)
    assert first.row_error == pytest.approx(row_error, abs=0.1)
    assert re.search(warning, first.warning) and bool(warning) == bool(first.warning)
    count()
    assert matcher.match(*cameras.knocked(room(2001), *fault), CAMERA).trusted_share > 0.6
    assert count() == (1, 0)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ((-6,), "6.0 px too high"),
        ((40,), "40.0 px too low"),
        ((0, 0.8), "rolled by 0.80 degrees"),
        ((0, 0, 1.02), "2.0% too large"),
    ],
)
def test_a_large_error_is_refused_without_further_searches_and_harms_no_other_pair(
    count, fault, reason
):
    matcher, pair = fresh(), cameras.knocked(room(), *fault)
    for _ in range(2):
        count()
        result = matcher.match(*pair, CAMERA)
        assert reason in result.reason and not result.trusted.any() and result.row_error > 2
    assert count() == (1, 0)
    after, alone = (m.match(*room(2001)[:2], CAMERA) for m in (matcher, fresh()))
    assert after.points.tobytes() == alone.points.tobytes()


def test_a_slow_drift_is_followed_with_few_extra_runs(count):
    matcher, pair = fresh(), pairs.noisy(pairs.shifted(120, 200, 9))
    for down in np.linspace(0, 3, 60):
        result = matcher.match(*cameras.knocked(pair, down))
        assert result.trusted_share > 0.75 and result.row_error == pytest.approx(down, abs=0.1)
    runs, searches = count()
    assert runs < 60 + 18 and not searches


@pytest.mark.parametrize(
    "bend",
    [lambda x, y: x * y, lambda x, y: 0.5 - 1.5 * x * x, lambda x, y: y * (x * x + y * y) / 2],
)
def test_a_standing_bend_is_taken_out_of_the_rows_and_leaves_the_depth(bend):
    healthy = fresh().match(*room()[:2], CAMERA)
    result = fresh().match(*cameras.bent(room(), lambda x, y: 1.3 * bend(x, y)), CAMERA)
    assert_as_good(result, healthy, 0.97)
    assert np.nanquantile(abs(result.disparity - healthy.disparity)[healthy.trusted], 0.8) < 0.15


@pytest.mark.parametrize("degrees", [0.12, -0.25])
def test_a_sideways_knock_is_corrected_in_its_first_frame(degrees):
    matcher = fresh()
    for _ in range(4):
        healthy = matcher.match(*room()[:2], CAMERA)
    result = matcher.match(*cameras.turned(room(), CAMERA, degrees), CAMERA)
    assert "turned sideways" in result.warning
    errors = np.where(result.trusted, result.disparity - healthy.disparity, np.nan)
    for columns in slice(60, 200), slice(350, 500), slice(700, None):
        assert abs(np.nanmedian(errors[:, columns])) < 0.3


def test_alignment_warn_refuses_nothing_for_its_rows_and_off_leaves_them(count):
    matcher, pair = fresh(), cameras.knocked(room(), 6)
    healthy = matcher.match(*room()[:2], CAMERA)
    assert "6.0 px too low" in matcher.match(*pair, CAMERA).reason
    matcher.configure(alignment="warn")
    result = matcher.match(*pair, CAMERA)
    assert_as_good(result, healthy)
    assert "6.0 px too low" in result.warning
    matcher.configure(alignment="off")
    count()
    result = matcher.match(*cameras.knocked(room(), 1.5), CAMERA)
    assert count() == (1, 0) and result.usable and math.isnan(result.row_error)
    assert result.trusted_share < 0.9 * healthy.trusted_share
    assert "swapped" in matcher.match(*room()[1::-1], CAMERA).reason


@pytest.mark.parametrize("setting", ["warn", "off"])
def test_raw_is_told_from_rectified_whatever_the_alignment(setting):
    lenses = cameras.lenses_for(CAMERA)
    assert not fresh(alignment=setting).match(*room()[:2], CAMERA, lenses=lenses).rectified


def test_texture_that_lines_up_nowhere_is_refused_even_if_upright_edges_match():
    bars = np.kron(np.random.RandomState(0).randint(20, 230, 62), np.ones((240, 7)))
    left, right = (
        (bars[:, start : start + 424] + 0.1 * pairs.texture(240, 424, start)).astype(np.uint8)
        for start in (0, 9)
    )
    result = fresh().match(left, right)
    assert not result.usable and not result.trusted.any()
    assert "rows do not line up" in Matcher(backend="cpu", min_quality=0).match(left, right).reason


def test_a_scene_that_hides_the_error_changes_nothing():
    bars = np.kron(np.random.RandomState(0).randint(20, 230, 124), np.ones((480, 7)))
    blind = pairs.noisy((bars[:, :848], bars[:, 9:857]))
    result = fresh().match(*blind, CAMERA)
    assert result.usable and math.isnan(result.row_error)

    matcher = fresh()
    for _ in range(4):
        matcher.match(*cameras.knocked(room(), 9), CAMERA)
    assert "9.0 px too low" in matcher.match(*blind, CAMERA).reason
    for _ in range(4):
        matcher.match(*cameras.knocked(room(), 9))
    assert matcher.match(*blind).usable  # with no Camera, it may be another's


def test_a_long_run_of_hopeless_frames_is_seldom_searched_and_ends_at_once(count):
    matcher, pair = fresh(), pairs.noisy(pairs.shifted(120, 200, 9))
    for seed in range(70):
        assert "nothing in" in matcher.match(pair[0], pairs.texture(120, 200, seed + 1)).reason
    assert count()[1] <= 10
    assert matcher.match(*pair).usable


TINY = pytest.param(
    (20, 40), marks=pytest.mark.xfail(strict=True, reason="the model trusts nothing so small")
)


@pytest.mark.parametrize("shape", [TINY, (24, 300), (48, 64), (200, 48), (60, 160), (120, 160)])
def test_small_healthy_frames_are_left_alone(count, shape):
    for seed in range(8):
        result = fresh().match(*pairs.noisy(pairs.shifted(*shape, 5, seed), 0.5 + seed, seed))
        assert result.usable and not result.warning and count()[0] == 1


@pytest.mark.parametrize(
    "name", ["kitchen_evening_off", "kitchen_morning_on", "kitchen_night_on", "tabletop_d435"]
)
def test_real_captures_with_faults_are_right_or_refused(name):
    pair, matcher = pairs.infrared(name), fresh()
    healthy = matcher.match(*pair)
    assert healthy.row_error < 0.7 and not healthy.warning
    for fault in (1.5,), (-3, 0.25), (0, 0.4), (0, 0, 1.008):
        result = matcher.match(*cameras.knocked(pair, *fault))
        both = result.trusted & healthy.trusted
        assert result.trusted_share > 0.8 * healthy.trusted_share
        assert (np.abs(result.disparity - healthy.disparity)[both] > 1).mean() < 0.02
    for fault in (14,), (0, 0.7), (0, 0, 0.98), (100,):
        assert not matcher.match(*cameras.knocked(pair, *fault)).usable


@pytest.mark.parametrize("model", cameras.DISTORTIONS)
def test_raw_images_are_rectified_and_rectified_ones_left_alone(count, model):
    lenses, healthy = cameras.lenses_for(CAMERA, model), fresh().match(*room()[:2], CAMERA)
    for pair, is_raw in (cameras.raw(room()[:2], CAMERA, lenses), True), (room()[:2], False):
        for likely_raw in True, False:
            matcher, given = fresh(), lenses._replace(likely_raw=likely_raw)
            result = matcher.match(*pair, CAMERA, lenses=given)
            assert result.rectified == is_raw and result.row_error < 0.1
            assert_as_good(result, healthy, 0.55)
            for _ in range(2):  # three frames decide
                assert matcher.match(*pair, CAMERA, lenses=given).rectified == is_raw
            count()
            assert matcher.match(*pair, CAMERA, lenses=given).rectified == is_raw
            assert count() == (1, 0)


@pytest.mark.parametrize("distance", [1.0, 3.1])
def test_like_lenses_are_told_from_none_by_the_bend_of_their_rows(distance):
    lenses = cameras.lenses_for(CAMERA, magnify=1.0, turn=0.0)
    pair = SENSOR.capture(wall(distance))[:2]
    raw = cameras.raw(pair, CAMERA, lenses)
    for images in pair, raw:
        result = fresh().match(*images, CAMERA, lenses=lenses)
        assert result.rectified == (images is raw)
        assert np.nanquantile(result.depth, [0.02, 0.98]) == pytest.approx(distance, rel=0.04)
    assert "rows do not line up" in fresh().match(*raw, CAMERA).reason


def test_a_raw_camera_is_also_corrected():
    lenses = cameras.lenses_for(CAMERA)
    pair = cameras.raw(cameras.knocked(room(), 2.5, 0.2), CAMERA, lenses)
    result = fresh().match(*pair, CAMERA, lenses=lenses)
    assert result.rectified and result.row_error == pytest.approx(2.64, abs=0.1)
    assert_as_good(result, fresh().match(*room()[:2], CAMERA), 0.55)


@pytest.mark.parametrize("distortion", [(0.0,) * 5, (-0.4, 0.0, 0.0, 0.0, 0.0)])
def test_nothing_outside_the_lens_is_trusted(distortion):
    """The second polynomial turns back into the image beyond a radius of 0.91."""
    lens = Lens(800.0, 800.0, CAMERA.cx, CAMERA.cy, distortion=distortion)
    camera = CAMERA._replace(fx=300.0, fy=300.0)
    matcher = fresh(rectify="always", min_confidence=0, keep_fraction=1, min_quality=0)
    pair = cameras.raw(pairs.shifted(480, 848, 6), camera, Lenses(lens, lens))
    result = matcher.match(*pair, camera, lenses=Lenses(lens, lens))
    rows, columns = np.nonzero(result.trusted)
    assert len(rows) > 30_000
    for shift in 0, result.disparity[result.trusted]:
        x, y = (columns - shift - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
        scale = 800 * (1 + distortion[0] * (x * x + y * y))
        assert (abs(x * scale) < 424).all() and (abs(y * scale) < 240).all()
        assert (np.hypot(x, y) < 0.92).all()


def test_always_and_never_are_obeyed():
    lenses = cameras.lenses_for(CAMERA)
    result = fresh(rectify="always").match(*room()[:2], CAMERA, lenses=lenses)
    assert result.rectified and not result.usable
    raw = cameras.raw(room()[:2], CAMERA, lenses)
    result = fresh(rectify="never").match(*raw, CAMERA, lenses=lenses)
    assert not result.rectified and not result.usable


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(model="omni"), "left distortion model is 'omni'"),
        (dict(model="equidistant", distortion=(0.1,) * 5), "5 coefficients"),
        (dict(fx=0.0), "valid K, D and R"),
        (dict(rotation=(2.0,) * 9), "valid K, D and R"),
    ],
)
def test_a_bad_lens_is_named(changes, message):
    left, right, _ = cameras.lenses_for(CAMERA)
    with pytest.raises(InputError, match=message):
        fresh().match(*room()[:2], CAMERA, lenses=Lenses(left._replace(**changes), right))


def test_rectifying_needs_a_camera_and_lenses():
    with pytest.raises(InputError, match="rectify is always"):
        fresh(rectify="always").match(*room()[:2], CAMERA)
    with pytest.raises(InputError, match="need the rectified pair's Camera"):
        fresh().match(*room()[:2], lenses=cameras.lenses_for(CAMERA))


@pytest.mark.parametrize(
    ("name", "k1", "fx", "likely_raw"),
    [
        ("/camera/infra1/image_rect_raw", -0.2, 400.0, False),
        ("/left/image_raw", -0.2, 400.0, True),
        ("/direct/left/unrectified", -0.2, 400.0, True),
        ("/left/image_raw", 0.0, 500.0, True),
        ("/left/image", 0.0, 500.0, False),
        ("/left/image_raw", 0.0, 400.0, None),
    ],
)
def test_what_a_name_presumes(name, k1, fx, likely_raw):
    lens = Lens(fx, fx, 320.0, 240.0, distortion=(k1, 0.0, 0.0, 0.0, 0.0))
    one = Calibration(640, 480, 400.0, 400.0, 320.0, 240.0, 0.0, lens=lens)
    lenses = lenses_of(one, one, "auto", name)
    assert (lenses and lenses.likely_raw) == likely_raw


def test_match_rectifies_files_and_says_so(tmp_path, capsys):
    lenses = cameras.lenses_for(CAMERA)
    raw = cameras.raw(cameras.knocked(SENSOR.capture(wall(1.5)), 2.5), CAMERA, lenses)
    arguments = ["match", "-o", str(tmp_path / "out"), "--backend", "cpu"]
    for side, image, lens, x in zip(("left", "right"), raw, lenses, (0, CAMERA.baseline)):
        k = Lens(*CAMERA[:4]).matrix
        info = dict(width=848, height=480, distortion_model=lens.model, d=list(lens.distortion))
        info.update(k=lens.matrix.ravel().tolist(), r=list(lens.rotation))
        info.update(p=np.column_stack([k, [-CAMERA.fx * x, 0, 0]]).ravel().tolist())
        (tmp_path / f"{side}.yaml").write_text(json.dumps(info))
        cv2.imwrite(str(tmp_path / f"{side}.png"), image)
        arguments.insert(1 + (side == "right"), str(tmp_path / f"{side}.png"))
        arguments += [f"--{side}-calibration", str(tmp_path / f"{side}.yaml")]
    assert main(arguments) == 0
    out, err = capsys.readouterr()
    assert "taken as raw" in out and re.search(r"Row error 2\.[45]\d px", out)
    assert "2.5 px too low" in err
    depth = cv2.imread(str(tmp_path / "out/depth.tiff"), cv2.IMREAD_UNCHANGED)
    assert np.nanquantile(depth, [0.02, 0.98]) == pytest.approx(1.5, rel=0.02)
