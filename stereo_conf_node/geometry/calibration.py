"""From two cameras' calibrations to one `Camera`."""

import functools
import math
from typing import Any, Iterable, List, NamedTuple, Optional, Tuple

import numpy as np

from ..camera import Camera, as_float, as_floats, is_pinhole
from ..errors import InputError
from .readout import OFF_CENTRE, Pixels, Readout, readouts

Numbers = Tuple[float, ...]

NO_ROTATION = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
_SAME = 1e-4  # relative, for focal lengths
_SAME_ROW = 0.5  # pixels
# How far from the image's centre P's principal point may lie, as a share of the image's size.
# Undistorting moves it; for a lens that needs none, it has no reason to be far from K's.
_P_OFF_CENTRE, _IDEAL_P_FROM_K = 0.2, 0.05
_UNSIZED_OFF_CENTRE = 0.05  # across, where nothing else would show that images were resized
_ROUNDING = 1e-4  # of R's entries in a file
# What Kalibr, EuRoC and the RealSense SDK call ROS's distortion models.
_MODELS = {
    **dict.fromkeys(("radtan", "radial-tangential", "brown conrady"), "plumb_bob"),
    **dict.fromkeys(("pinhole", "none", ""), "plumb_bob"),
    **dict.fromkeys(("equi", "fisheye", "kannala brandt4"), "equidistant"),
}


class _Lens(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float
    model: str  # plumb_bob, rational_polynomial, equidistant, mei, or a name that we do not know
    distortion: Numbers  # D
    rotation: Numbers  # R by rows: from the raw camera's frame to the rectified one
    skew: float  # K[1]


class Lens(_Lens):
    """One camera before rectification, in the pixels of the raw images it publishes."""

    __slots__ = ()

    def __new__(
        cls,
        fx: float,
        fy: float,
        cx: float,
        cy: float,
        model: str = "plumb_bob",
        distortion: Any = (),
        rotation: Any = NO_ROTATION,
        skew: float = 0.0,
    ) -> "Lens":
        pinhole = map(as_float, cls._fields, (fx, fy, cx, cy))
        d, r = as_floats("distortion", distortion), as_floats("rotation", rotation)
        return tuple.__new__(cls, (*pinhole, str(model), d, r, as_float("skew", skew)))

    @classmethod
    def _make(cls, values: Iterable[Any]) -> "Lens":  # type: ignore[override]
        return cls(*values)  # `_replace` comes through here

    @property
    def matrix(self) -> np.ndarray:
        """K, without the skew, which OpenCV ignores."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def ideal(self) -> bool:
        """Whether it is a pinhole that already looks along the rectified axis."""
        pinhole = self.model != "equidistant" and not any(self.distortion)
        return pinhole and self.rotation == NO_ROTATION


class Calibration(NamedTuple):
    """One rectified camera, in the pixels of the images it publishes."""

    width: int  # 0 where the file gives no size
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    x: float  # metres to the right of the pair's origin
    y: float = 0.0  # metres below it
    lens: Optional[Lens] = None  # None without a K
    derived: bool = False  # R and P were worked out here, so no image comes rectified to them
    problem: str = ""  # why it cannot be used, to follow "the left" or "the right"
    made_rectified: bool = False  # K and D were probably measured on rectified images
    no_baseline: str = ""  # why x is not known, where it is not simply missing from P
    unpaired: bool = False  # it has no P in common with its partner, so the left K serves both
    readout: Optional[Readout] = None  # None for the whole sensor
    other_sizes: Tuple[Any, ...] = ()  # Calibrations of the same camera: see `at_size`


def from_message(info: Any) -> Calibration:
    roi = info.roi
    return from_matrices(
        (info.width, info.height),
        k=tuple(map(float, info.k)),
        d=tuple(map(float, info.d)),
        r=tuple(map(float, info.r)),
        p=tuple(map(float, info.p)),
        model=info.distortion_model,
        roi_offset=(roi.x_offset, roi.y_offset),
        roi_size=(roi.width, roi.height),
        binning=(info.binning_x, info.binning_y),
    )


@functools.lru_cache(maxsize=16)  # a camera sends the same with every frame
def from_matrices(
    size: Pixels,
    k: Numbers,
    d: Numbers,
    r: Numbers,
    p: Numbers,
    model: str,
    roi_offset: Pixels = (0, 0),
    roi_size: Pixels = (0, 0),
    binning: Pixels = (0, 0),
) -> Calibration:
    """From CameraInfo's fields, where zeros mean "not given". K stands in for a missing P."""
    centre = (k[2], k[5]) if k[0] > 0 else (p[2], p[6])
    first, *others = (
        _read_out(readout, k, d, r, p, model)
        for readout in readouts(size, centre, roi_offset, roi_size, binning)
    )
    return first._replace(other_sizes=tuple(others))


def at_size(
    left: Calibration, right: Calibration, shape: Tuple[int, ...]
) -> Tuple[Calibration, Calibration]:
    """Of the sizes that each calibration covers, the images', if that is among them."""
    left, right = (
        next((other for other in one.other_sizes if (other.height, other.width) == shape), one)
        for one in (left, right)
    )
    return left, right


@functools.lru_cache(maxsize=4)
def stereo_camera(
    left: Calibration, right: Calibration, shape: Tuple[int, ...], baseline: float = 0.0
) -> Camera:
    """The pair's geometry for images of `shape`. A non-zero `baseline` overrides the pair's."""
    for side, one in (("left", left), ("right", right)):
        if one.problem:
            raise InputError(f"the {side} {one.problem}")
    if right.no_baseline and not baseline:
        raise InputError(f"the baseline is unknown, as {right.no_baseline}: set baseline in metres")
    if left.unpaired and right.unpaired:
        right = right._replace(fx=left.fx, fy=left.fy, cx=left.cx, cy=left.cy)
    across, down = right.x - left.x, right.y - left.y
    if abs(down) > abs(across):
        raise InputError(
            f"the rig is vertical, with {abs(down):g} m between the cameras in P[7], and matching "
            "runs along rows: turn both images by 90 degrees, and calibrate them as turned"
        )
    camera = Camera(left.fx, left.fy, left.cx, left.cy, baseline or across, left.cx - right.cx)
    problems = _size_problems(left, right, shape) + _pair_problems(left, right, camera)
    if problems:
        raise InputError("; ".join(problems))
    return camera


def check_taken_as(left: Calibration, raw: bool, rectify: str) -> None:
    """Another program's rectification has a focal length and a centre of its own."""
    if left.derived and not raw and rectify != "never":
        raise InputError(
            "the images are taken as rectified already, and the calibration describes only raw "
            "ones: give the raw images, or the calibration that these were rectified to"
        )


def same_rows(left: Calibration, right: Calibration) -> bool:
    same_fx = math.isclose(left.fx, right.fx, rel_tol=_SAME)
    same_fy = math.isclose(left.fy, right.fy, rel_tol=_SAME)
    return same_fx and same_fy and abs(left.cy - right.cy) <= _SAME_ROW


def ros_model(name: str) -> str:
    name = name.strip().lower()
    return _MODELS.get(name, name)


def make_lens(k: Numbers, d: Numbers, r: Numbers, model: str) -> Optional[Lens]:
    """None where K is zero or invalid."""
    fx, skew, cx, _, fy, cy, _, _, _ = k
    if not (all(map(math.isfinite, k + d + r)) and fx > 0 and fy > 0):
        return None
    return Lens(fx, fy, cx, cy, ros_model(model), d, r if any(r) else NO_ROTATION, skew)


@np.errstate(all="ignore")  # absurd numbers are named further on
def _read_out(
    readout: Readout, k: Numbers, d: Numbers, r: Numbers, p: Numbers, model: str
) -> Calibration:
    if readout.known_offset != (0, 0) or readout.known_binning != (1, 1):
        k, p = (as_floats("K or P", readout.to_sensor() @ np.reshape(m, (3, -1))) for m in (k, p))
    lens, size = make_lens(k, d, r, model), readout.sensor
    if lens and not any(p):
        whole = Calibration(*size, lens.fx, lens.fy, lens.cx, lens.cy, x=0.0, lens=lens)
    elif lens and _is_k_times_r(p, lens):
        x, y = -p[3] / lens.fx, -p[7] / lens.fy  # only their direction is right
        whole = Calibration(*size, lens.fx, lens.fy, lens.cx, lens.cy, x, y, lens)
        cause = "camera_calibration scales a fisheye's P[3] by a focal length that it does not save"
        whole = whole._replace(derived=True, unpaired=True, no_baseline=cause)
    else:
        whole = _projected(size, p, lens)
    if readout.unclear and not whole.problem:
        problem = (
            f"calibration has {readout.describe()}, and its principal point does not show whether "
            "K and P contain those already: if they do, set binning and ROI to 0; if not, give "
            "the whole sensor's size"
        )
        whole = whole._replace(problem=problem)
    return _cropped(whole, readout)


def _is_k_times_r(p: Numbers, lens: Lens) -> bool:
    """camera_calibration writes that for a fisheye pair. A true P has zeros below fx and fy."""
    k = lens.matrix
    k[0, 1] = lens.skew
    product, given = k @ np.reshape(lens.rotation, (3, 3)), np.reshape(p, (3, 4))[:, :3]
    is_product = np.allclose(product, given, rtol=0, atol=_ROUNDING * lens.fx)
    return lens.model == "equidistant" and is_product and any((p[4], p[8], p[9]))


def _projected(size: Pixels, p: Numbers, lens: Optional[Lens]) -> Calibration:
    fx, _, cx, tx, _, fy, cy, ty, _, _, _, _ = p
    if not (all(map(math.isfinite, p)) and is_pinhole(fx, fy, cx, cy)):
        problem = (
            f"projection matrix P is zero or invalid (fx {fx:g}, fy {fy:g}, centre {cx:g}, {cy:g}, "
            f"P[3] {tx:g}): calibrate the camera "
            "(a RealSense has no calibration in Y16 mode: use Y8)"
        )
        return Calibration(*size, fx=0.0, fy=0.0, cx=0.0, cy=0.0, x=0.0, problem=problem)
    whole = Calibration(*size, fx, fy, cx, cy, x=-tx / fx, y=-ty / fy, lens=lens)
    if lens and _only_lens_fits(whole, lens):
        problem = (
            f"P (fx {fx:g}, centre {cx:g}, {cy:g}) cannot belong to a {whole.width}x{whole.height} "
            f"image, though K (fx {lens.fx:g}, centre {lens.cx:g}, {lens.cy:g}) does: correct P, "
            "or leave it zero and set baseline"
        )
        return whole._replace(problem=problem)
    return whole


def _only_lens_fits(whole: Calibration, lens: Lens) -> bool:
    def off_centre(view: Any) -> Tuple[float, float]:
        return abs(view.cx / whole.width - 0.5), abs(view.cy / whole.height - 0.5)

    if not (whole.width and whole.height) or max(off_centre(lens)) > OFF_CENTRE:
        return False
    across, down = off_centre(whole)
    if lens.rotation != NO_ROTATION:  # cameras that are toed in can have any cx
        return down > _P_OFF_CENTRE
    allowed = max(off_centre(lens)) + _IDEAL_P_FROM_K if lens.ideal else _P_OFF_CENTRE
    return max(across, down) > allowed


def _cropped(whole: Calibration, readout: Readout) -> Calibration:
    (left, top), (across, down), (width, height) = readout.offset, readout.binning, readout.size

    def moved(view: Any) -> Any:
        return view._replace(
            fx=view.fx / across,
            fy=view.fy / down,
            cx=(view.cx - left) / across,
            cy=(view.cy - top) / down,
        )

    return moved(whole)._replace(
        width=width,
        height=height,
        lens=moved(whole.lens)._replace(skew=whole.lens.skew / across) if whole.lens else None,
        readout=None if readout.size == readout.sensor else readout,
    )


def _size_problems(left: Calibration, right: Calibration, shape: Tuple[int, ...]) -> List[str]:
    height, width = shape
    for side, one in (("left", left), ("right", right)):
        sizes = [(each.height, each.width) for each in (one, *one.other_sizes)]
        if sizes[0] == shape:
            continue
        covered = " or ".join(f"{across}x{down}" for down, across in sizes)
        if sizes[0] == (0, 0):
            off_across, off_down = abs(one.cx / width - 0.5), abs(one.cy / height - 0.5)
            if off_across <= _UNSIZED_OFF_CENTRE and off_down <= OFF_CENTRE:
                continue
            covered = f"images with their centre near {one.cx:.0f}, {one.cy:.0f}"
        if one.readout:
            covered += f", with {one.readout.describe()},"
        if (height, width / 2) in sizes or (height / 2, width) in sizes:
            fix = "they seem to hold both views, so split each into a left and a right image"
        else:
            fix = "use this resolution's calibration, or set its binning and ROI"
        return [
            f"the {side} calibration is for {covered} and the images are {width}x{height}: {fix}"
        ]
    return []


def _pair_problems(left: Calibration, right: Calibration, camera: Camera) -> List[str]:
    problems = []
    cropped = [one.readout for one in (left, right) if one.readout and any(one.readout.offset)]
    if len({any(readout.known_offset) for readout in cropped}) > 1:
        problems.append(
            "one side's K and P seem to contain its ROI already, and the other's do not: "
            "give both for the whole sensor, or both for the image with the ROI set to 0"
        )
    if not same_rows(left, right):
        on_left, on_right = (f"{one.fx:.1f}, {one.fy:.1f}, {one.cy:.1f}" for one in (left, right))
        problems.append(
            f"fx, fy, cy are {on_left} on the left and {on_right} on the right: "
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
