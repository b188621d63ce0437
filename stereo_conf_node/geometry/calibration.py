"""From two cameras' calibrations, as ROS messages or YAML files, to one `Camera`."""

import math
from pathlib import Path
from typing import Any, List, Mapping, NamedTuple, Tuple

from ..camera import Camera
from ..errors import InputError, in_a_line
from ..formats.files import read_bytes

_SAME = 1e-4  # relative, for focal lengths
_SAME_ROW = 0.5  # pixels


class Calibration(NamedTuple):
    """One rectified camera, in the pixels of the images it publishes."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    x: float  # metres to the right of the pair's origin


def from_message(info: Any) -> Calibration:
    roi = info.roi
    return _calibration(
        (roi.width or info.width, roi.height or info.height),
        info.p,
        (roi.x_offset, roi.y_offset),
        (info.binning_x, info.binning_y),
    )


def read_calibration(path: Path) -> Calibration:
    """Reads what camera_calibration and `ros2 topic echo` write."""
    import yaml  # here, so that `bench` runs without it

    try:
        documents = yaml.safe_load_all(read_bytes(path))
        fields = next(d for d in documents if isinstance(d, dict))
        return _from_fields(
            {str(name).lower(): value for name, value in fields.items() if value is not None}
        )
    except InputError:
        raise
    except (yaml.YAMLError, StopIteration, LookupError, TypeError, ValueError, AttributeError) as e:
        detail = f"it has no {e}" if isinstance(e, KeyError) else in_a_line(e)
        raise InputError(
            f"{path} is not a camera calibration ({detail or 'it has no fields'}): give the YAML "
            "from camera_calibration, or from `ros2 topic echo --once` of a camera_info topic"
        ) from e


def stereo_camera(
    left: Calibration, right: Calibration, shape: Tuple[int, ...], baseline: float = 0.0
) -> Camera:
    """The pair's geometry for images of `shape`. A non-zero `baseline` overrides the pair's."""
    for side, one in (("left", left), ("right", right)):
        if not all(map(math.isfinite, one)) or one.fx <= 0 or one.fy <= 0:
            raise InputError(
                f"the {side} projection matrix P is zero or invalid: calibrate the camera "
                "(a RealSense has no calibration in Y16 mode: use Y8)"
            )
    camera = Camera(*left[2:6], baseline or right.x - left.x, left.cx - right.cx)
    problems = _size_problems(left, right, shape) + _pair_problems(left, right, camera)
    if problems:
        raise InputError("; ".join(problems))
    return camera


def _size_problems(left: Calibration, right: Calibration, shape: Tuple[int, ...]) -> List[str]:
    return [
        f"the {side} calibration is for {one.width}x{one.height} and the images are "
        f"{shape[1]}x{shape[0]}: use this resolution's calibration, or set its binning and ROI"
        for side, one in (("left", left), ("right", right))
        if (one.height, one.width) != shape
    ][:1]


def _pair_problems(left: Calibration, right: Calibration, camera: Camera) -> List[str]:
    problems = []
    same_focus = all(math.isclose(a, b, rel_tol=_SAME) for a, b in zip(left[2:4], right[2:4]))
    if not same_focus or abs(left.cy - right.cy) > _SAME_ROW:
        values = [f"{one.fx:.1f}, {one.fy:.1f}, {one.cy:.1f}" for one in (left, right)]
        problems.append(
            f"fx, fy, cy are {values[0]} on the left and {values[1]} on the right: "
            "calibrate the cameras as one stereo pair"
        )
    if camera.baseline <= 0:
        cause = "left and right are swapped or P[3] has the wrong sign"
        problems.append(
            f"the baseline is {camera.baseline + 0:g} m, so "
            f"{cause if camera.baseline else 'the right P[3] is missing'}: "
            "fix the calibration, or set baseline in metres"
        )
    else:
        try:
            camera.checked()
        except InputError as error:
            problems.append(str(error))
    return problems


def _from_fields(fields: Mapping[str, Any]) -> Calibration:
    roi = fields.get("roi") or {}
    if "image_width" in fields or "projection_matrix" in fields:
        size = fields["image_width"], fields["image_height"]
        projection = fields["projection_matrix"]["data"]
    else:
        size, projection = (fields["width"], fields["height"]), fields["p"]
    return _calibration(
        (int(roi.get("width") or size[0]), int(roi.get("height") or size[1])),
        projection,
        (int(roi.get("x_offset") or 0), int(roi.get("y_offset") or 0)),
        (int(fields.get("binning_x", 0)), int(fields.get("binning_y", 0))),
    )


def _calibration(
    size: Tuple[int, int], projection: Any, offset: Tuple[int, int], binning: Tuple[int, int]
) -> Calibration:
    p = [float(value) for value in projection]
    if len(p) != 12:
        raise ValueError(f"its projection matrix has {len(p)} values, not 12")
    across, down = (max(factor, 1) for factor in binning)
    return Calibration(
        width=size[0] // across,
        height=size[1] // down,
        fx=p[0] / across,
        fy=p[5] / down,
        cx=(p[2] - offset[0]) / across,
        cy=(p[6] - offset[1]) / down,
        x=-p[3] / p[0] if p[0] else 0.0,
    )
