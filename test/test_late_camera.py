import cv2
import numpy as np
import pytest
from support import pairs

from stereo_conf_node.simulation import Box, Kind, Pose, Sensor, furnished_room
from stereo_conf_node.stream import late_camera
from stereo_conf_node.stream.late_camera import LateCamera

FRAME = 33_333_333
HEIGHT, WIDTH = 120, 212
WALL = [cv2.resize(side, None, fx=2, fy=2) for side in pairs.shifted(HEIGHT // 2, 400, 5)]
THING = cv2.resize(pairs.shifted(HEIGHT // 2, 400, 0, 7)[0], None, fx=2, fy=2)
START_AND_STOP = [0] * 6 + [3] * 8 + [0] * 5  # pixels a frame
JERKY = [0, 0, 1, 4, 6, 2, 0, -3, -1, 5, 2, 0, 3, 6, 1, -2, 0, 4]


def panning(speeds):
    return [
        pairs.noisy([side[:, x : x + WIDTH] for side in WALL], seed=number)
        for number, x in enumerate(200 + np.cumsum(speeds))
    ]


def passing(pans, speeds, start, width, parallax):
    """Something upright moves in front of the wall, at its own speed."""
    frames = [[side.copy() for side in pair] for pair in panning(pans)]
    for pair, x in zip(frames, start + np.cumsum(speeds)):
        for image, first in zip(pair, (x, x - parallax)):
            columns = np.arange(max(first, 0), min(first + width, WIDTH))
            image[:, columns] = THING[:, columns - first]
    return frames


def delayed(frames, lag):
    """The right camera trails by `lag` frames, or the left by `-lag`."""
    padded = [pairs.noisy(frames[0], seed=100 + n) for n in range(abs(lag))] + frames
    lefts, rights = (padded if late else frames for late in (lag < 0, lag > 0))
    return [(left, right) for (left, _), (_, right) in zip(lefts, rights)]


def refusals(frames, numbers=None, camera=None):
    """A letter for each frame: l or r for the late side, or a dot."""
    camera, numbers = camera or LateCamera(), numbers or range(len(frames))
    problems = [camera.problem(*pair, n * FRAME) for pair, n in zip(frames, numbers)]
    return "".join(problem[len("the ")] if problem else "." for problem in problems)


@pytest.mark.parametrize(
    "lag, expected",
    [
        (0, "..................."),
        (1, ".......rrrrrrr....."),
        (-1, ".......lllllll....."),
        (2, "........rrrrrrr...."),
        (-2, "........lllllll...."),
    ],
)
def test_a_late_side_is_refused_through_steady_turning_but_not_at_rest(lag, expected):
    assert refusals(delayed(panning(START_AND_STOP), lag)) == expected


def test_the_lag_is_remembered_until_the_cameras_move_in_step():
    frames = panning(START_AND_STOP * 3)
    said = refusals(delayed(frames, 1)[:38] + frames[38:])
    assert said[19:38] == "......rrrrrrrr....."  # from the very first frame of motion
    assert said[38:] == "......r............"


@pytest.mark.parametrize(
    "scene",
    [
        ([0] * 5 + [3] * 3 + [0] * 6, [0] * 5 + [-4] * 9, 60, 140, 30),  # at one speed any lag fits
        ([0] * 5 + [5] * 9, [0] * 5 + [-40] * 9, 252, 40, 40),  # a few tiles fit by chance
    ],
)
def test_something_that_passes_does_not_clear_a_lag(scene):
    assert refusals(delayed(passing(*scene), 2)).endswith("r" * 6)


def test_something_that_starts_to_move_in_step_clears_a_lag_while_the_robot_rests():
    frames = passing([0] * 5 + [3] * 3 + [0] * 6, [0] * 9 + [4] * 5, 60, 40, 20)
    assert refusals(delayed(frames, 2)[:8] + frames[8:]) == ".......rrrrr.."


def test_a_repeated_pair_is_not_rest():
    frames = delayed(panning(START_AND_STOP), 1)
    assert refusals(frames[:10] + frames[9:12]).endswith("r" * 6)


def test_dropped_pairs_and_a_looping_bag_do_not_clear_a_lag():
    frames, numbers = delayed(panning([0] * 6 + [2] * 24), 1), [*range(10), 12, 13, 14, 17, 18, 19]
    numbers += range(8, 14)
    assert refusals([frames[n] for n in numbers], numbers)[7:] == "r" * 15


def test_another_size_starts_afresh():
    frames = delayed(panning(START_AND_STOP), 1)[:10]
    frames += [(left[:100], right[:100]) for left, right in panning([3] * 8)]
    assert refusals(frames) == ".......rrr........"


@pytest.mark.parametrize("shape", [(1, 1), (63, 200), (64, 64), (64, 4096), (4096, 64)])
def test_any_size(shape):
    images = np.random.RandomState(0).randint(0, 256, (8, 2, *shape), np.uint8)
    images[4:, 1] = images[4:, 1] // 4  # enough to raise suspicion
    assert refusals(list(map(tuple, images))) == "." * 8


def exposed(frames, lag):
    gains = np.random.RandomState(0).uniform(0.3, 1.3, len(frames) + lag)
    return [
        (
            cv2.convertScaleAbs(left, alpha=gains[n + lag]),
            cv2.convertScaleAbs(right, alpha=gains[n]),
        )
        for n, (left, right) in enumerate(frames)
    ]


HEALTHY = {
    "as it is": lambda frames: frames,
    "shared exposure": lambda frames: exposed(frames, 0),
    "one exposure follows the other": lambda frames: exposed(frames, 1),
    "rows out of line": lambda frames: [(a, np.roll(b, 5, axis=0)) for a, b in frames],
    "a smeared lens": lambda frames: [(a, cv2.blur(b, (7, 7))) for a, b in frames],
    "one torn image": lambda frames: [*frames[:8], (frames[8][0], frames[8][1][::-1]), *frames[9:]],
    "every other pair": lambda frames: frames[::2],
    "unrelated pairs": lambda frames: [pairs.shifted(HEIGHT, WIDTH, n, n) for n in range(12)],
}


@pytest.mark.parametrize("kind", HEALTHY)
def test_a_healthy_camera_is_not_refused(kind):
    # At 10 pixels a frame, the wall's disparity, each left image is the next right one.
    for speeds in ([0] * 18, [10] * 18, [-10] * 18, JERKY):
        assert set(refusals(HEALTHY[kind](panning(speeds)))) == {"."}


@pytest.mark.parametrize("projector", [0, 150])
def test_a_turn_in_a_room(projector):
    sensor, room = Sensor(WIDTH, HEIGHT, projector=projector), furnished_room(3)
    yaws = 0.02 * np.cumsum([0, 0, 0, 0, 1, 1, 1, 1])
    frames = [sensor.capture(room, Pose(yaw=yaw), n)[:2] for n, yaw in enumerate(yaws.tolist())]
    said = [refusals(delayed(frames, lag)) for lag in (0, 1, -1)]
    assert said == ["........", ".....rrr", ".....lll"]


def test_someone_who_passes_at_a_baseline_a_frame_is_no_lag():
    sensor, room, frames = Sensor(WIDTH, HEIGHT, projector=0), furnished_room(3), []
    for n in range(10):
        x = sensor.baseline * n - 0.4
        person = Box(Kind.FURNITURE, (x - 0.3, -1.7, 0.25), (x, 0, 0.4), 0.9, 0.3)
        frames.append(sensor.capture(room._replace(boxes=[*room.boxes, person]), seed=n)[:2])
    assert refusals(frames) == "." * 10


@pytest.fixture
def suspicious(monkeypatch):
    """Every frame is checked, as in a scene whose light flickers."""
    monkeypatch.setattr(LateCamera, "_suspects", lambda self, lag: len(self._pairs) > 5)
    monkeypatch.setattr(late_camera, "_BURST", 100)


def test_a_wide_thing_that_passes_at_its_own_parallax_is_no_lag(suspicious):
    assert set(refusals(passing([0] * 14, [-40] * 14, 252, 300, 40))) == {"."}


def test_a_screen_that_one_shutter_catches_a_frame_later_is_no_lag(suspicious):
    frames, film = panning([0] * 14), np.cumsum([0] * 7 + [3] * 8)
    for n, (left, right) in enumerate(frames):
        left[:, 110:190] = THING[:, film[n + 1] :][:, :80]
        right[:, 100:180] = THING[:, film[n] :][:, :80]
    assert set(refusals(frames)) == {"."}


def test_images_are_compared_only_on_suspicion_and_not_for_ever(monkeypatch):
    checks = []
    monkeypatch.setattr(LateCamera, "_favours", lambda self, *_, **__: checks.append(1))
    refusals(panning(JERKY + [4] * 20))
    assert not checks
    monkeypatch.setattr(late_camera, "_LAGS", (1,))
    refusals(exposed(panning([0] * 100), 1))
    assert 10 < len(checks) <= 15
