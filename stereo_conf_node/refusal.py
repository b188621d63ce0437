"""Whether a frame is worth using, and if not, what a person can do about it."""

import functools
import itertools
import math
from typing import Callable, NamedTuple, Optional, Tuple

import numpy as np

from .backends import constants as c
from .backends.engine import blocks
from .geometry.misalignment import SADDLE, Misalignment, limits, rms, sizes, turn_angle
from .geometry.row_fit import refitted
from .geometry.tracker import Track
from .geometry.views import View
from .settings import Settings

_DARK = 32  # grey levels
_FLAT = 2.0
_SIDE_SHARE = 0.2  # of the view on each side, which is not "ahead"
_BLIND_SHARE = 0.05  # of a patch, if no more is sure
_WARNING_SHARE = 0.5  # of a limit
_CHANCE_SHARE = 1 / 3  # of the textured probes: no more lock on rows that are far apart
_CROWD = 40  # probes, which are enough to refuse a frame that they do not confirm
_CONTRADICTED = (
    "the rows do not line up (the left image's texture is not on the same rows of the right): "
    "use rectified images that were taken at the same time, or recalibrate"
)

Pair = Callable[[], Tuple[np.ndarray, np.ndarray]]  # it may copy from a GPU, so call it seldom


class Status(NamedTuple):
    problem: str = ""  # why the frame is refused
    row_error: float = math.nan
    warning: str = ""


class Ahead(NamedTuple):
    """For each patch, in rows."""

    shares: np.ndarray  # of the middle of the view, less what the mask hides
    least_sure: np.ndarray  # pixels


def view_ahead(shape: Tuple[int, int], mask: np.ndarray) -> Ahead:
    down, across = blocks(shape[0], c.PATCH_HEIGHT), blocks(shape[1], c.PATCH_WIDTH)
    pixels = np.full((down, across), c.PATCH_HEIGHT * c.PATCH_WIDTH)
    if mask.size:
        pixels = (mask & c.OPEN_PIXEL).reshape(down, c.PATCH_HEIGHT, across, -1).sum(axis=(1, 3))
    top, left = (int(count * _SIDE_SHARE + 0.5) for count in (down, across))
    middle, ahead = np.s_[top : down - top, left : across - left], np.zeros(pixels.shape)
    ahead[middle] = pixels[middle]
    return Ahead(ahead.ravel() / max(ahead.sum(), 1), _BLIND_SHARE * pixels.ravel())


def blind_ahead(patches: np.ndarray, ahead: Ahead) -> float:
    """The share of the middle of the view that lies in patches with next to nothing sure."""
    return min(float(ahead.shares.dot(patches.ravel() < ahead.least_sure)), 1.0)


def diagnose(track: Track, view: View, pair: Pair, settings: Settings) -> Status:
    """What is wrong with a frame, if anything."""
    is_poor = track.attempt.matched.quality < settings.min_quality
    status = Status() if settings.alignment == "off" else _row_status(track, view, is_poor)
    if is_poor:
        left, right = pair()
        problem = exposure_problem(left, right) or status.problem
        problem = problem or scene_problem(left, right, track.findings.disparity, settings)
        return status._replace(problem=problem)
    if status.problem and settings.alignment == "warn":
        return Status("", status.row_error, status.problem)
    return status


def _row_status(track: Track, view: View, is_poor: bool) -> Status:
    attempt, model, findings = track
    problem, warning = _judged(
        model.terms.tobytes(), model.excess.tobytes(), model.correction.turn, view
    )
    if attempt.samples.confirm:
        return Status(problem, rms(attempt.terms), warning)
    # A bend may let only the middle lock, and show there better than to the wide search.
    hint = refitted(attempt, view.shape) if attempt.samples.locked >= _CROWD else None
    for terms, errors in filter(None, (hint, findings.fit)):
        excess = sizes(terms) - 2 * errors > limits(view.shape)
        if excess.any():
            return Status(_judged(terms.tobytes(), excess.tobytes(), 0.0, view)[0], rms(terms))
    if is_poor:
        return Status()
    # A refusal stands until a frame shows that it should not.
    return Status(problem or (_CONTRADICTED if _is_contradicted(track) else ""))


def _is_contradicted(track: Track) -> bool:
    """There is texture enough to line up, it does not, and the search has no better account."""
    samples, quality = track.attempt.samples, track.attempt.matched.quality
    if samples.textured < _CROWD or samples.share >= _CHANCE_SHARE:
        return False
    # Few locks are no surprise where little was matched, as behind something too near.
    is_surprising = samples.locked < min(quality / 2, _CHANCE_SHARE) * samples.textured
    return track.findings.is_scattered or (is_surprising and not track.findings.fit)


@functools.lru_cache(maxsize=4)  # a model's terms last for several frames
def _judged(packed_terms: bytes, packed_excess: bytes, turn: float, view: View) -> Tuple[str, str]:
    """The problem with such rows, or else the warning."""
    terms, excess = np.frombuffer(packed_terms), np.frombuffer(packed_excess, bool)
    if excess.any():
        fix = "give raw images their calibration with K and D, or recalibrate"
        return f"the rows do not line up ({_in_words(terms, excess, view)}): {fix}", ""
    camera, large, risk = view.camera, sizes(terms) > _WARNING_SHARE * limits(view.shape), ""
    if camera and turn:
        degrees = abs(math.degrees(turn_angle(turn, view.shape, camera.fx)))
        turned = f"one camera has turned sideways by {degrees:.2f} degrees"
        return "", f"{turned}, which is corrected only until the next start: recalibrate the camera"
    if not large.any():
        return "", ""
    if camera and large[SADDLE]:
        error = abs(turn_angle(terms[SADDLE], view.shape, camera.fx)) / camera.baseline
        risk = f"; if a sideways turn bent it, depth at 1 m is off by {error:.1%}"
    corrected = f"which is corrected but over half of what can be{risk}"
    return "", f"{_in_words(terms, large, view)}, {corrected}: recalibrate the camera"


def _in_words(terms: np.ndarray, named: np.ndarray, view: View) -> str:
    offset, roll, zoom, *_ = Misalignment.of(terms, 0.0, view.shape)
    words = (
        f"{abs(offset):.1f} px too {'low' if offset > 0 else 'high'}",
        f"rolled by {abs(math.degrees(roll)):.2f} degrees",
        f"{abs(zoom):.1%} too {'large' if zoom > 0 else 'small'}",
        f"bent by {sizes(terms)[SADDLE:].max():.1f} px in the corners",
    )
    chosen = (*named[:SADDLE], named[SADDLE:].any())
    return "the right image is " + " and ".join(itertools.compress(words, chosen))


def exposure_problem(left: np.ndarray, right: np.ndarray) -> str:
    samples = np.stack([left[::5, ::5], right[::5, ::5]])
    brightness, contrast = samples.mean(axis=(1, 2)), samples.std(axis=(1, 2))
    if (samples >= 250).mean() > 0.6:
        return "the images are saturated: shorten the exposure or lower the gain"
    if contrast.max() > max(3 * contrast.min(), _FLAT):
        side = ("left", "right")[int(contrast.argmin())]
        return f"the {side} image is blank and the other is not: uncover or clean the {side} lens"
    if brightness.max() < _DARK and contrast.max() < 2 * _FLAT:
        return (
            "the images are too dark: turn the projector on, lengthen the exposure, "
            "or uncover the lenses"
        )
    if contrast.max() < _FLAT:
        return "the images have no texture: turn the projector on, or uncover the lenses"
    return ""


def scene_problem(
    left: np.ndarray, right: np.ndarray, disparity: Optional[float], settings: Settings
) -> str:
    """Why a well exposed pair matches badly, given the disparity that a wider search found."""
    lowest, highest = settings.min_disparity, settings.max_disparity
    if np.array_equal(left, right):
        return "the two images are identical: connect the left and the right camera, not one twice"
    if disparity is None:
        return (
            "nothing in the left image matches the right: check for noise or a bare scene (lower "
            "the gain, turn the projector on), an object at the lens, or unrectified images"
        )
    found = f"the scene lies at a disparity of about {disparity:.0f}"
    if disparity < min(lowest, 0):
        return f"{found}: left and right look swapped; swap them back, or lower min_disparity"
    if disparity <= lowest:
        return f"{found}, too far for the search from {lowest}: lower min_disparity"
    if disparity >= highest:
        return f"{found}, too near for the search to {highest}: back off, or raise num_disparities"
    return (
        "too little of the scene has texture that does not repeat: turn the projector on or raise "
        "its power"
    )
