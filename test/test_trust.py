"""What must and must not be trusted. The back ends are byte-equal, so the CPU stands for both."""

import numpy as np
import pytest
from support import pairs

from stereo_conf_node import Matcher
from stereo_conf_node.simulation import Box, Kind, Pose, Room, Sensor, furnished_room, wall
from stereo_conf_node.simulation.hazards import shoot

pytest.importorskip("numba")
BACKGROUND = pairs.shifted(240, 424, 6)
SENSOR = Sensor()
FLOOR = Box(Kind.FLOOR, (-9, 0, -1), (9, 1, 9))


def match(pair, camera=None, **settings):
    return Matcher(backend="cpu", **settings).match(pair[0], pair[1], camera)


def noise(mean, sigma, seed=0, shape=(2, 240, 424)):
    return np.rint(np.random.RandomState(seed).normal(mean, sigma, shape)).clip(0, 255).astype("u1")


@pytest.mark.parametrize("distance", [0.4, 0.75, 1.0, 1.3, 2.0, 3.0])
def test_a_wall_is_within_one_percent(distance):
    result = match(SENSOR.capture(wall(distance)), SENSOR.camera)
    assert result.trusted.mean() > 0.8
    assert np.median(result.points["z"]) == pytest.approx(distance, rel=0.01)


@pytest.mark.parametrize("value", [0, 128, 255])
def test_a_flat_patch_is_never_trusted_up_to_its_rim(value):
    pair = pairs.with_panel(BACKGROUND, np.full((61, 90), value), 51, 151, 20)
    result, everything = match(pair), match(pair, min_confidence=0, keep_fraction=1)
    patch, inside = np.s_[52:111, 152:240], np.s_[55:108, 155:237]
    assert result.usable and not result.trusted[patch].any()
    assert everything.trusted[patch].mean() < 0.005 and not everything.trusted[inside].any()


def test_a_saturated_pole_is_kept_and_its_byte_tells_the_truth():
    result = match(pairs.with_panel(BACKGROUND, np.full((200, 9), 255), 20, 200, 14))
    pole = np.s_[30:210, 200:209]
    right = np.abs(result.disparity[pole] - 14) <= 1
    assert (result.trusted[pole] & right).mean() > 0.5
    assert result.confidence[pole].mean() / 255 == pytest.approx(right.mean(), abs=0.2)


@pytest.mark.parametrize("border", [30, 31])
def test_black_padding_is_never_trusted(border):
    result = match([np.pad(image, border) for image in BACKGROUND])
    inside = result.trusted[border:-border, border:-border]
    assert inside.mean() > 0.8 and inside.sum() == result.trusted.sum()


@pytest.mark.parametrize("sigma", [0.25, 0.5, 1, 3, 20])
def test_a_textureless_wall_is_never_trusted(sigma):
    for seed in range(5):
        result = match(np.concatenate([noise(90.4, sigma, seed), BACKGROUND], axis=1))
        assert result.usable and not result.trusted[:230].any()


@pytest.mark.parametrize("disparity", [66, 75, 110, 170])
@pytest.mark.parametrize("scales", [1, 3])
def test_a_near_object_is_found_or_a_hole_and_never_far(disparity, scales):
    panel = pairs.texture(120, 150, 1)
    result = match(
        pairs.noisy(pairs.with_panel(BACKGROUND, panel, 60, 200, disparity)), scales=scales
    )
    inside = np.s_[66:174, 208:342]
    trusted, error = result.trusted[inside], np.abs(result.disparity[inside] - disparity)
    assert result.usable and not (trusted & (error > 0.03 * disparity)).any()
    assert trusted.mean() > 0.7 if scales == 3 else not trusted.any()


def test_something_still_nearer_shows_as_a_blind_patch_ahead():
    room = pairs.shifted(240, 640, 6)
    result = match(pairs.with_panel(room, pairs.texture(200, 220, 1), 20, 290, 280))
    assert result.usable and result.blind_ahead > 0.4 and match(room).blind_ahead == 0


@pytest.mark.parametrize(("height", "pitch"), [(0.12, 0.1), (0.17, 0.3)])
def test_a_floor_is_followed_beyond_the_full_size_search(height, pitch):
    frame = SENSOR.capture(Room([FLOOR, *wall(3).boxes]), Pose((0, -height, 0), pitch=pitch))
    result, near = match(frame), frame.disparity > 65
    wrong = np.abs(result.disparity - frame.disparity) > 0.05 * frame.disparity
    assert near.mean() > 0.2 and result.trusted[near].mean() > 0.5
    assert (result.trusted & wrong)[near].mean() < 0.001
    assert match(frame, scales=1).trusted[near].mean() < 0.001


@pytest.mark.parametrize("hazard", ["stripes", "ribs", "tiles", "blinds"])
@pytest.mark.parametrize("seed", range(9000, 9004))
def test_a_repeating_pattern_gives_the_right_depth_or_a_hole(hazard, seed):
    frame, kinds = shoot(hazard, seed, lit=seed % 2 == 0)
    result, pattern = match(frame), kinds == (Kind.FLOOR if hazard == "tiles" else Kind.REPETITIVE)
    ghosts = np.abs(result.disparity - frame.disparity) > np.maximum(3, 0.05 * frame.disparity)
    assert (result.trusted & ghosts)[pattern].mean() < 0.003


@pytest.mark.parametrize(("hazard", "kind"), [("bars", Kind.BAR), ("legs", Kind.LEG)])
@pytest.mark.parametrize("seed", range(9000, 9002))
def test_a_thin_thing_is_not_given_its_backgrounds_depth(hazard, kind, seed):
    frame, kinds = shoot(hazard, seed, lit=seed % 2 == 0)
    result = match(frame)
    assert (result.trusted & (result.disparity < frame.disparity - 3))[kinds == kind].mean() < 0.05


@pytest.mark.parametrize(
    ("hazard", "kind", "lit", "least_found", "most_wrong"),
    [
        ("legs", Kind.LEG, True, 0.72, 0.005),
        ("legs", Kind.LEG, False, 0.6, 0.005),
        ("railings", Kind.REPETITIVE, True, 0.38, 0.005),
        ("plain_paint", Kind.FURNITURE, False, 0.68, 0.001),
        ("tiles", Kind.FLOOR, True, 0.29, 0.001),
        ("tiles", Kind.FLOOR, False, 0.0, 0.12),  # one view gives a false floor; see accuracy.md
    ],
)
def test_thin_plain_and_tiled_things_get_no_worse(hazard, kind, lit, least_found, most_wrong):
    """The limits lie a little beyond what the built-in model gives, so a weaker model fails."""
    found, wrong = [], []
    for seed in range(9100, 9103):
        frame, kinds = shoot(hazard, seed, lit)
        result, tolerance = match(frame), np.maximum(3, 0.05 * frame.disparity)
        is_off = np.abs(result.disparity - frame.disparity) > tolerance
        found.append((result.trusted & ~is_off)[kinds == kind].mean())
        wrong.append((result.trusted & is_off)[kinds == kind].mean())
    assert np.mean(found) >= least_found and max(wrong) <= most_wrong


def test_the_smaller_scales_see_plain_paint():
    frame = Sensor(projector=0).capture(wall(1.9, grain=0.015)._replace(daylight=160))
    result = match(frame)
    assert result.trusted_share > max(0.5, 2 * match(frame, scales=1).trusted_share)
    assert (np.abs(result.disparity - frame.disparity)[result.trusted] > 1).mean() < 0.1


@pytest.mark.parametrize("camera", [None, SENSOR.camera])
def test_nothing_is_trusted_under_a_pixel_of_parallax(camera):
    far = wall(40.0, grain=0.3)
    far = far._replace(boxes=[far.boxes[0]._replace(fineness=0.04)])
    result = match(SENSOR.capture(far), camera)
    assert np.nanmedian(result.disparity) < 1 and result.trusted_share < 0.001
    assert (result.disparity[result.trusted] >= 1).all()


def test_matches_off_the_right_image_are_not_trusted():
    result = match(pairs.noisy(pairs.shifted(240, 424, 40)))
    assert not result.trusted[:, :40].any() and result.trusted[:, 50:].mean() > 0.9


@pytest.mark.parametrize("period", [0.02, 0.035, 0.057])
@pytest.mark.parametrize("projector", [0, 120])
def test_blinds_give_the_right_distance_or_none(period, projector):
    frame = Sensor(projector=projector).capture(wall(2.26, 0.02, 2.26 * period))
    result = match(frame)
    assert (result.trusted & (np.abs(result.disparity - frame.disparity) > 1)).mean() < 0.001


TOO_SPARSE = pytest.mark.xfail(strict=True, reason="the model keeps only about 45% of these")


@pytest.mark.parametrize(
    ("distance", "period"),
    [
        pytest.param(1.0, 0.025, marks=TOO_SPARSE),
        pytest.param(1.3, 0.033, marks=TOO_SPARSE),
        (1.5, 0.045),
    ],
)
def test_a_projectors_dots_show_where_blinds_are(distance, period):
    frame = SENSOR.capture(wall(distance, 0.005, period))
    result = match(frame)
    assert (result.trusted & (np.abs(result.disparity - frame.disparity) <= 1)).mean() > 0.5


def test_no_point_floats_between_an_object_and_its_background():
    result = match(pairs.noisy(pairs.with_panel(BACKGROUND, pairs.texture(99, 99, 1), 61, 151, 22)))
    trusted = result.disparity[result.trusted]
    assert (np.abs(trusted - 22) < 1).sum() > 7000 and not ((trusted > 7) & (trusted < 21)).any()


def test_a_thin_leg_a_low_box_and_the_floor_stay():
    leg = Box(Kind.LEG, (0.3, -0.7, 1.5), (0.32, 0, 1.52), albedo=0.9)
    low = Box(Kind.LOW_BOX, (-0.4, -0.03, 1.2), (-0.2, 0, 1.35), albedo=0.4)
    frame = SENSOR.capture(Room([FLOOR, leg, low, *wall(3.5).boxes]))
    result = match(frame)
    kept = result.trusted & (np.abs(result.disparity - frame.disparity) <= 1)
    floor_share, leg_share, low_share = (kept[frame.box == index].mean() for index in range(3))
    assert floor_share > 0.85 and leg_share > 0.3 and low_share > 0.7


def test_an_unseen_room_has_a_dense_and_right_cloud():
    frame = SENSOR.capture(furnished_room(2000))
    result = match(frame)
    assert result.trusted.mean() > 0.75
    assert (np.abs(result.disparity - frame.disparity)[result.trusted] > 1).mean() < 0.015


def test_the_quantile_keeps_its_share_evenly_over_equal_points():
    equal_halves = [np.vstack([image[:120]] * 2) for image in BACKGROUND]
    result = match(equal_halves, min_confidence=0, keep_fraction=0.4, sure_confidence=1)
    assert result.trusted.sum() / (result.confidence > 0).sum() == pytest.approx(0.4, abs=0.02)
    assert result.trusted[:120].mean() == pytest.approx(result.trusted[120:].mean(), abs=0.05)


@pytest.mark.parametrize(
    ("pair", "reason"),
    [
        (noise(0, 0), "too dark: turn the projector on"),
        (noise(255, 0), "saturated: shorten the exposure"),
        (noise(128, 1), "no texture"),
        (noise(128, 40), "nothing in the left image matches"),
        ((BACKGROUND[0], noise(16, 1)[0]), "uncover or clean the right lens"),
        (BACKGROUND[::-1], "about -6: left and right look swapped"),
        (BACKGROUND[:1] * 2, "identical"),
        (pairs.shifted(240, 848, 300), "about 300, too near"),
        ((BACKGROUND[0], np.roll(BACKGROUND[1], 5, 0)), "5.0 px too low"),
    ],
)
def test_hopeless_frames_are_refused_with_a_reason(pair, reason):
    result = match(pair, SENSOR.camera)
    assert not result.usable and reason in result.reason
    assert not result.trusted.any() and not len(result.points) and np.isnan(result.depth).all()


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("kitchen_evening_off", 0.1),
        ("kitchen_morning_on", 0.35),
        ("kitchen_night_on", 0.35),
        ("tabletop_d435", 0.35),
    ],
)
def test_real_captures_are_accepted_unless_swapped(name, least):
    pair = pairs.infrared(name)
    assert match(pair).trusted_share > least
    assert "swapped" in match(pair[::-1]).reason


def test_no_speck_floats_before_a_black_window():
    result = match(pairs.infrared("kitchen_night_on"))
    window = np.s_[:100, 470:610]
    assert not (result.disparity[window][result.trusted[window]] > 18).any()


def test_the_dark_kitchen_is_refused():
    assert "too dark" in match(pairs.infrared("kitchen_night_off")).reason
