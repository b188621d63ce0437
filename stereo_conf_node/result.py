"""What the matcher returns for a frame."""

import math
from typing import AbstractSet, Any, Callable, Dict, NamedTuple, Optional, Tuple, Union

import numpy as np

from .backends.engine import POINT
from .camera import Camera
from .errors import InputError
from .settings import Settings, unknown_name

OUTPUTS = (
    "disparity",
    "confidence",
    "trusted",
    "points",
    "map_points",
    "depth",
    "certified",
    "parallax",
    "left_image",
)
_NEED_CAMERA = ("points", "map_points", "depth", "parallax")

# None where it was not asked for. With Any in None's place, a type checker still knows the
# array's attributes, and does not demand a test for None before each use.
Array = Union[np.ndarray, Any]


class Result(NamedTuple):
    """One frame's answers. An output that was not asked for is None."""

    usable: bool  # False: the frame is refused and nothing is trusted
    reason: str  # why it was refused
    quality: float  # about the share of the frame that is matched right
    trusted_share: float
    cut_confidence: float  # the probability at which `trusted` was cut
    disparity: Array = None  # float32 pixels, x_left - x_right; NaN where there is no answer
    confidence: Array = None  # uint8, 255 x P(within 1 px); 0 where there is no answer
    trusted: Array = None  # bool
    points: Array = None  # records of x, y, z, confidence and intensity, in row order
    depth: Array = None  # float32 metres; NaN where not trusted, or +-inf if only out of range
    certified: Array = None  # bool, with `refine`: the label is optimal for the Potts model
    row_error: float = math.nan  # RMS pixels, before correction; NaN if the scene does not show it
    warning: str = ""  # the camera still works, but is drifting towards refusal
    rectified: bool = False  # the images were taken as raw, and rectified here
    blind_ahead: float = 1.0  # the share of the middle of the view where nothing is matched
    map_points: Array = None  # as `points`, but thinned for a map, and in slices from the nearest
    # Only on request: the pixels of ROS's DisparityImage. They are the disparity, or where there
    # is no answer min_disparity - 1, less the camera's cx_offset.
    parallax: Array = None
    left_image: Array = None  # uint8: the rectified grey image that the depth belongs to
    camera: Optional[Camera] = None  # of the arrays: the one given, after `downscale`


def refused(
    reason: str,
    shape: Optional[Tuple[int, ...]],
    matched: Optional[Result] = None,
    place: Callable[[np.ndarray], Any] = np.asarray,
) -> Result:
    """A result that trusts nothing. From `matched` it keeps the rest, and the choice of outputs.

    `place` puts a new array where those of `matched` are.
    """
    empty: Dict[str, Any] = {"points": np.zeros(0, POINT), "map_points": np.zeros(0, POINT)}
    if shape:
        empty.update(trusted=np.zeros(shape, bool), depth=np.full(shape, np.nan, np.float32))
    if matched is None:
        return Result(False, reason, 0.0, 0.0, 1.0, **empty)
    wanted = {name: place(empty[name]) for name in empty if getattr(matched, name) is not None}
    return matched._replace(
        usable=False,
        reason=reason,
        trusted_share=0.0,
        cut_confidence=1.0,
        blind_ahead=1.0,
        **wanted,
    )


def wanted_outputs(
    outputs: Optional[AbstractSet[str]], camera: Optional[Camera], settings: Settings
) -> AbstractSet[str]:
    """The names given, checked; by default, all that the camera and the settings allow."""
    obstacles: Dict[str, str] = {}
    if not camera:
        obstacles = dict.fromkeys(_NEED_CAMERA, "pass the pair's Camera")
    if settings.refine == "none":
        obstacles["certified"] = "set refine"
    if outputs is None:
        return set(OUTPUTS).difference(obstacles, ["parallax"])
    for name in outputs:
        if name not in OUTPUTS:
            raise InputError(unknown_name("output", name, OUTPUTS))
        if name in obstacles:
            raise InputError(f"for the output {name!r}, {obstacles[name]}")
    return outputs
