"""The tracker's states and the choice of view, on a scripted camera whose probes need no images."""

import math

import cv2
import numpy as np
import pytest
from support import cameras, pairs

from stereo_conf_node import Camera, alignment
from stereo_conf_node.backends import constants as c
from stereo_conf_node.backends.engine import Probe
from stereo_conf_node.geometry.misalignment import TERMS, Misalignment
from stereo_conf_node.geometry.row_fit import Fit, Matched
from stereo_conf_node.geometry.tracker import State
from stereo_conf_node.geometry.views import View, Views, warp_for
from stereo_conf_node.geometry.wide_search import Findings
from stereo_conf_node.settings import Settings

SHAPE = (480, 848)
CAMERA = Camera(430.0, 430.0, 423.5, 239.5, 0.05)
ROWS, COLUMNS = (axis.ravel() for axis in np.mgrid[3:60:6, 4:106:7])  # nodes of the mesh
X, Y = (8 * COLUMNS - 424) / 424, (8 * ROWS - 240) / 240
SADDLE, EVERYWHERE = X * Y, X < 2
NOWHERE = ~EVERYWHERE
IMAGES = pairs.shifted(40, 60, 3)


class Rig:
    """Each frame is given as its row error at the probes, and where it has texture."""

    def __init__(self, monkeypatch):
        self.random, self.settings = np.random.RandomState(0), Settings()
        monkeypatch.setattr(alignment, "wide_search", self._search)
        self.search_error = 0.0
        self.restart()

    def restart(self, camera=CAMERA):
        self.alignment, self.views = alignment.Alignment(), Views(View(SHAPE, camera))

    def frames(self, count, *frame, **more):
        return [self.frame(*frame, **more) for _ in range(count)]

    def frame(self, error=0.0, texture=EVERYWHERE, quality=0.8, disparity=10, ghosts=0, seen=True):
        """`ghosts` of the probes lock on any row. Unless `seen`, the wide search finds nothing."""
        self.scene = error + 0 * X, texture, quality, disparity + 0 * X, ghosts
        self.warps, self.searches, self.fetches, self.is_seen = [], 0, 0, seen
        self.outcome = self.alignment.match(self._run, self._pair, self.views, self.settings)
        return self.outcome.status

    @property
    def state(self):
        return self.alignment._trackers[self.outcome.view].state

    @property
    def cost(self):
        return len(self.warps), self.searches

    @property
    def correction(self):
        return self.outcome.track.attempt.correction

    def _pair(self):
        self.fetches += 1
        return IMAGES

    def _run(self, warp):
        self.warps.append(warp)
        error, texture, quality, disparity, ghosts = self.scene
        if warp:
            error = error - (warp.mesh[1, 1, ROWS, COLUMNS] / c.MESH_UNITS - 8 * ROWS - 1 / 64)
        is_near = abs(error) < 1.2
        locked = texture & (is_near | (self.random.uniform(size=len(X)) < ghosts))
        shift = (is_near * error + self.random.normal(0, 0.05, len(X))) * c.SHIFT_STEPS
        columns = Probe(locked, 424 * X, 240 * Y, disparity, shift * locked, 200 * locked, texture)
        return Matched(None, quality, np.rint(np.column_stack(columns)).astype(np.int32))

    def _search(self, *_):
        self.searches += 1
        error, texture = self.scene[:2]
        if not self.is_seen or not texture.any():
            return Findings()
        terms = np.zeros(TERMS)
        terms[:4] = np.linalg.lstsq(np.column_stack([X**0, X, Y, SADDLE]), error, rcond=None)[0]
        terms[0] += self.search_error
        return Findings(10.0, Fit(terms, np.full(TERMS, 0.2)))


@pytest.fixture
def rig(monkeypatch):
    return Rig(monkeypatch)


def refusals(statuses):
    return [bool(status.problem) for status in statuses]


def test_four_frames_establish_a_model_and_then_nothing_is_rebuilt_or_fetched(rig):
    states = [rig.frame(0.8) and rig.state for _ in range(4)]
    assert states == [State.TENTATIVE] * 3 + [State.TRACKING]
    warp = rig.warps[-1]
    for shake in rig.random.uniform(-0.3, 0.3, 8):
        for sign in 1, -1:
            assert rig.frame(0.8 + sign * shake).row_error == pytest.approx(
                0.8 + sign * shake, abs=0.03
            )
            assert rig.cost == (1, 0) and rig.warps[0] is warp and not rig.fetches


def test_a_first_frame_runs_until_it_is_exact_and_a_later_one_at_most_twice(rig):
    """The search misjudges the offset, which only a third run can put right."""
    rig.search_error = 0.7
    rig.frame(3)
    assert rig.cost == (3, 1) and rig.correction.terms[0] == pytest.approx(3, abs=0.05)
    rig.frame(-3)
    assert rig.cost == (2, 1)
    rig.frame(-3)
    assert rig.cost == (1, 0) and rig.correction.terms[0] == pytest.approx(-3, abs=0.05)


def test_the_search_changes_only_the_terms_that_it_is_sure_of(rig):
    rig.frames(4, SADDLE)
    rig.frame(SADDLE + 3 + 0.3 * Y)
    assert rig.correction.terms[:4] == pytest.approx([3, 0, 0, 1], abs=0.08)


@pytest.mark.parametrize(
    ("camera", "frames", "runs"), [(CAMERA, 1, 2), (CAMERA, 4, 1), (None, 4, 2)]
)
def test_a_small_change_runs_again_unless_a_known_camera_is_tracked(rig, camera, frames, runs):
    rig.restart(camera)
    rig.frames(frames)
    rig.frame(0.35)
    assert rig.cost == (runs, 0)


def test_a_tracked_model_follows_a_small_change_without_running_again(rig):
    rig.frames(40)
    assert all(rig.frame(0.35) and rig.cost == (1, 0) for _ in range(24))
    assert rig.correction.terms[0] == pytest.approx(0.35, abs=0.11)


def test_a_correction_that_is_no_longer_needed_is_dropped(rig):
    rig.frame(0.22)
    rig.frame(0.05)
    assert rig.warps[0] and rig.warps[1] is None


@pytest.mark.parametrize(("jump", "searches"), [(0.9, 0), (3, 1), (7, 1)])
def test_a_jump_is_tentative_and_a_jump_back_finds_the_old_model(rig, jump, searches):
    rig.frames(4, 0.5)
    before = rig.correction
    assert bool(rig.frame(0.5 + jump).problem) == (jump == 7)
    assert rig.cost == (2, searches) and rig.state is State.TENTATIVE
    assert not rig.frame(0.5, seen=False).problem and rig.state is State.TRACKING
    rig.frame(0.5)
    assert rig.correction is before


def test_a_model_past_the_limits_never_becomes_the_last_good_one(rig):
    rig.frames(4, 2)
    assert all(refusals(rig.frames(8, 7))) and rig.cost == (1, 0)
    assert not rig.frame(2, seen=False).problem and rig.state is State.TRACKING


def test_a_pattern_that_locks_on_wrong_rows_does_not_keep_a_wrong_model(rig):
    rig.frames(4)
    rig.frame(3)
    rig.frame(0, ghosts=0.6)
    assert rig.correction.warp is None


def test_a_blind_frame_holds_an_established_model_and_drops_a_new_one(rig):
    rig.frames(4, 1)
    rig.frame(7)
    status = rig.frame(texture=NOWHERE)
    assert rig.state is State.LOST and not status.problem and math.isnan(status.row_error)
    assert rig.frame(1) and rig.cost == (1, 0) and rig.state is State.TRACKING
    rig.frames(4, 7)
    assert "7.0 px too low" in rig.frame(texture=NOWHERE).problem


def test_a_frame_of_poor_quality_changes_nothing(rig):
    rig.frames(4)
    assert rig.frame(3, quality=0.05).problem and rig.state is State.LOST
    rig.frame()
    assert rig.warps == [None]


def test_a_lost_camera_is_seldom_searched_and_stays_refused_until_it_is_found(rig):
    rig.frames(4)
    frames = [(rig.frame(3, seen=False), rig.searches) for _ in range(70)]
    assert all("not on the same rows" in status.problem for status, _ in frames)
    assert sum(searches for _, searches in frames) <= 10 and rig.cost == (1, 0)
    assert not rig.frames(16, 3)[-1].problem


def test_the_last_good_model_needs_no_search(rig):
    rig.frames(4)
    while rig.frame(texture=NOWHERE) and rig.searches:
        pass
    rig.frame(1)
    rig.frame(-1)
    rig.frame(-1)
    rig.frame(-1.9)
    assert not rig.frame(0).problem and rig.cost == (2, 0)


def test_what_the_search_finds_past_the_limits_is_refused_with_too_few_probes_to_confirm(rig):
    corner = (X > 0.7) & (Y > 0.5)
    assert "9.0 px too low" in rig.frame(9, corner).problem and rig.state is State.LOST
    rig.frame()
    while rig.searches or rig.state is not State.LOST:
        assert not rig.frame(texture=NOWHERE).problem


def test_a_bend_that_lets_only_the_middle_lock_is_refused(rig):
    assert all("bent by" in status.problem for status in rig.frames(30, 9 * SADDLE, seen=False))


@pytest.mark.parametrize(("error", "limit"), [(1, 4.0), (SADDLE, 1.5)])
@pytest.mark.parametrize("share", [0.93, 1.1])
def test_a_camera_near_a_limit_keeps_its_first_verdict(rig, error, limit, share):
    first = bool(rig.frame(error * limit * share).problem)
    assert first == (share > 1)
    for later in np.r_[np.linspace(share, 2.03 - share, 30), [2.03 - share] * 20]:
        assert bool(rig.frame(error * limit * later).problem) == first


def test_a_drift_past_a_limit_is_refused_until_it_is_clearly_back(rig):
    there = np.linspace(3, 5, 80)
    assert refusals(rig.frame(offset) for offset in there)[::79] == [False, True]
    assert not [rig.frame(offset) for offset in there[::-1]][-1].problem


def test_a_refusal_for_a_bend_outlasts_a_bare_view_and_a_further_scene(rig):
    assert all(refusals(rig.frames(4, 2 * SADDLE)))
    assert all(refusals(rig.frames(60, 2 * SADDLE, abs(SADDLE) < 0.03)))
    rig.frames(4, 3 * SADDLE)
    assert all(refusals(rig.frames(20, SADDLE)))
    assert not rig.frames(20, 0.3 * SADDLE)[-1].problem


def test_a_standing_bend_is_no_turn_and_its_warning_gives_the_risk(rig):
    status = rig.frames(20, 1.2 * SADDLE)[-1]
    assert not rig.correction.turn and not status.problem
    assert "bent by 1.2 px" in status.warning and "at 1 m is off by 10." in status.warning


def test_a_bend_that_appears_is_a_turn_until_it_goes(rig):
    rig.frames(4, -0.5 * SADDLE)
    assert "sideways by 0.1" in rig.frame(0.1 * SADDLE).warning and rig.cost == (2, 0)
    rig.frames(20, 0.1 * SADDLE)
    assert rig.correction.turn == pytest.approx(0.6, abs=0.05)
    assert not rig.frame(-0.5 * SADDLE).warning and not rig.correction.turn


def test_a_slow_turn_is_followed(rig):
    for turn in np.r_[np.linspace(0, 1, 100), np.ones(12)]:
        rig.frame(turn * SADDLE)
    assert rig.correction.turn == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("good_frames", [0, 3])
@pytest.mark.parametrize("bend", [1.1, 1.3])
def test_a_bad_frame_at_the_start_is_not_the_reference_for_turns(rig, good_frames, bend):
    rig.frames(good_frames)
    rig.frame(bend * SADDLE)
    assert not any(status.warning for status in rig.frames(20))


def test_texture_that_moves_over_an_imperfect_lens_is_no_turn(rig):
    lens = 0.9 * SADDLE * (abs(X) > 0.6)
    for texture in EVERYWHERE, abs(X) < 0.6, abs(X) > 0.6:
        assert all(rig.frame(lens, texture) and not rig.correction.turn for _ in range(20))


def test_a_bend_that_grows_as_the_scene_nears_is_no_turn(rig):
    for disparity in np.r_[[10] * 20, 10:50, [50] * 20]:
        rig.frame(0.02 * disparity * SADDLE, disparity=disparity)
        assert not rig.correction.turn


def test_a_shift_that_probes_read_unevenly_is_no_turn(rig):
    rig.frames(8)
    rig.frames(4, 0.35 + 0.27 * SADDLE)
    assert not rig.outcome.track.model.correction.turn


def test_a_small_change_is_kept_by_a_tentative_model(rig):
    rig.frame(1)
    rig.frame(1.35)
    assert rig.frame(1.35) and rig.cost == (1, 0)


def test_vibration_through_zero_does_not_drop_a_tracked_correction(rig):
    rig.frames(4, 0.3)
    assert rig.frame(0.0) and rig.cost == (1, 0)


@pytest.mark.parametrize("error", [0, 9 * SADDLE])
def test_a_steady_camera_that_stays_unconfirmed_runs_once_between_searches(rig, error):
    rig.frames(4, 1)
    frame = dict(error=1 + error, texture=EVERYWHERE if np.any(error) else NOWHERE, seen=False)
    costs = [rig.frame(**frame) and rig.cost for _ in range(20)]
    assert all(runs == 1 for runs, searches in costs if not searches) and (1, 0) in costs


def test_a_search_that_finds_the_model_again_costs_no_run(rig):
    rig.frames(4, 2)
    assert rig.frame(2, (X > 0.7) & (Y > 0.5)) and rig.cost == (1, 1)


def test_a_search_is_forgotten_once_a_frame_is_sound(rig):
    rig.frames(4)
    rig.frame(3)
    assert rig.outcome.track.findings.fit
    assert rig.frame(3) and not rig.outcome.track.findings.fit


def test_one_bent_frame_does_not_tighten_the_limit(rig):
    assert rig.frame(2.5 * SADDLE).problem
    assert not any(refusals(rig.frames(8, 1.1 * SADDLE)))


def test_another_calibration_starts_afresh(rig):
    rig.frames(4, 7)
    rig.views = Views(View(SHAPE, CAMERA._replace(baseline=0.1)))
    assert not rig.frame(texture=NOWHERE).problem and rig.warps == [None]


def test_warn_passes_a_camera_past_the_limits_and_still_notices_its_turn(rig):
    rig.settings = Settings(alignment="warn")
    status = rig.frames(4, 7)[-1]
    assert not status.problem and "7.0 px too low" in status.warning
    rig.frame(7 + 0.6 * SADDLE)
    assert rig.correction.turn == pytest.approx(0.6, abs=0.1)


def test_off_searches_only_for_the_reason_of_a_poor_frame(rig):
    rig.settings = Settings(alignment="off")
    status = rig.frame(3)
    assert not status.problem and math.isnan(status.row_error)
    assert rig.warps == [None] and not rig.searches
    assert rig.frame(3, quality=0.05).problem and rig.cost == (1, 1)


def test_a_turn_is_noticed_though_it_moves_every_disparity(rig):
    rig.frames(8, disparity=10)
    rig.frame(0.6 * SADDLE, disparity=13)
    assert rig.correction.turn == pytest.approx(0.6, abs=0.05)


def choose(rig, monkeypatch, frames, likely_raw=True):
    """Each frame is its saddle as raw and as rectified. Return whether each was taken as raw."""
    raw = View(SHAPE, CAMERA, cameras.lenses_for(CAMERA))
    rig.views = Views(*[raw, View(SHAPE, CAMERA)][:: 1 if likely_raw else -1])
    track, taken = alignment.Tracker.track, []

    def as_flat(tracker, *arguments):
        rig.scene = (saddles[not tracker.view.is_raw] * SADDLE, *rig.scene[1:])
        return track(tracker, *arguments)

    monkeypatch.setattr(alignment.Tracker, "track", as_flat)
    flat = "stereo_conf_node.geometry.tracker.warp_for"
    monkeypatch.setattr(flat, lambda view, error: warp_for(View(SHAPE, CAMERA), error))
    for saddles in frames:  # noqa: B007
        rig.frame()
        taken.append(rig.outcome.view.is_raw)
    return taken


def test_one_bad_frame_does_not_decide_the_view_and_none_changes_it_later(rig, monkeypatch):
    good, bad = (0, 0.5), (-0.5, 0)
    taken = choose(rig, monkeypatch, [bad] + [good] * 4 + [bad] * 8)
    assert taken == [False] + [True] * 12 and rig.cost == (1, 0)


@pytest.mark.parametrize("setting", ["correct", "warn", "off"])
@pytest.mark.parametrize("likely_raw", [True, False])
def test_three_votes_overturn_the_presumed_view_for_good(rig, monkeypatch, setting, likely_raw):
    rig.settings = Settings(alignment=setting)
    against = (2, 0) if likely_raw else (0, 2)
    taken = choose(rig, monkeypatch, [against] * 3 + [against[::-1]] * 4, likely_raw)
    assert taken == [not likely_raw] * 7


def test_off_corrects_nothing_even_during_the_vote(rig, monkeypatch):
    rig.settings = Settings(alignment="off")
    choose(rig, monkeypatch, [(3, 1)])
    assert not rig.correction.terms.any()


def test_frames_that_fail_both_ways_do_not_vote(rig, monkeypatch):
    assert choose(rig, monkeypatch, [(3, 3)] * 4 + [(1, 0)]) == [True] * 4 + [False]


def test_the_presumed_view_wins_a_near_tie(rig, monkeypatch):
    assert all(choose(rig, monkeypatch, [(0.08, 0)] * 4))


def test_images_that_are_called_rectified_are_doubted_only_when_they_fail(rig, monkeypatch):
    assert choose(rig, monkeypatch, [(0, 1), (0, 3)], likely_raw=False) == [False, True]


def test_a_rival_view_is_not_searched_again_while_the_leader_passes(rig, monkeypatch):
    rig.frame = lambda frame=rig.frame: frame(seen=False)
    choose(rig, monkeypatch, [(0, 60)] * 2)
    assert not rig.searches


@pytest.mark.parametrize("error", [Misalignment(5.0), Misalignment(-3.0, 0.01, 0.01, turn=1.0)])
def test_a_correction_leaves_in_view_what_has_a_source_and_little_less(error):
    warp = warp_for(View(SHAPE, CAMERA), error)
    rows, columns = np.indices((240, 424), np.float32) / 4  # of the cells, in the mesh
    mesh = warp.mesh[1].astype(np.float32) / c.MESH_UNITS
    x, y = (cv2.remap(nodes, columns, rows, cv2.INTER_LINEAR) for nodes in mesh)
    has_source = (x > -2) & (x < 848) & (y > -2) & (y < 480)
    first, stop = warp.spans[:, 1].T[..., None]
    in_view = (np.arange(424) >= first) & (np.arange(424) < stop)
    assert not (in_view & ~has_source).any() and in_view.sum() > 0.97 * has_source.sum()
