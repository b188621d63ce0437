import cv2
import numpy as np
import pytest
from support.messages import PlainMessages, header

from stereo_conf_node import Camera, InputError
from stereo_conf_node.geometry.calibration import at_size, from_message, stereo_camera

CAMERA = Camera(400.0, 402.0, 320.0, 240.0, 0.05)


def info(camera=CAMERA, x=0.0):
    return PlainMessages().camera_info(header(1), (480, 640), camera, x)


@pytest.mark.parametrize("seed", range(30))
def test_a_point_is_found_again_through_any_roi_binning_and_origin(seed):
    random = np.random.RandomState(seed)
    origin, binning, top = random.uniform(-0.1, 0.1), random.randint(0, 5), random.randint(40)
    x, y, z = random.uniform([-1, -1, 1], [1, 1, 5])
    scale, calibrations, columns = max(binning, 1), [], []
    for side in (0, 1):
        cx, left = random.uniform(300, 340), random.randint(40)
        message = info(CAMERA._replace(cx=cx), origin + side * 0.05)
        message.binning_x = message.binning_y = binning
        vars(message.roi).update(x_offset=left, y_offset=top, width=600, height=420)
        calibrations.append(from_message(message))
        lens, view = calibrations[-1].lens, calibrations[-1]
        assert (lens.fx, lens.fy, lens.cx, lens.cy) == (view.fx, view.fy, view.cx, view.cy)
        columns.append((400 * (x - side * 0.05) / z + cx - left) / scale)

    camera = stereo_camera(*calibrations, (420 // scale, 600 // scale))
    row = (402 * y / z + 240 - top) / scale
    assert camera.depth(columns[0] - columns[1]) == pytest.approx(z)
    assert (columns[0] - camera.cx) / camera.fx * z == pytest.approx(x)
    assert (row - camera.cy) / camera.fy * z == pytest.approx(y)


@pytest.mark.parametrize(
    ("right", "shape", "message"),
    [
        (info(), (480, 640), "baseline is 0 m, so the right P.3. is missing"),
        (info(x=-0.05), (480, 640), "baseline is -0.05 m, so left and right are swapped"),
        (info(x=50), (480, 640), "baseline is 50 m, outside"),
        (info(Camera(0, 0, 0, 0, 0)), (480, 640), "right projection matrix P is zero"),
        (info(CAMERA._replace(fx=1e300), 0.05), (480, 640), r"invalid \(fx 1e\+300"),
        (info(x=float("nan")), (480, 640), "zero or invalid"),
        (info(CAMERA._replace(cy=243), 0.05), (480, 640), "as one stereo pair"),
        (info(x=0.05), (240, 320), "is for 640x480 and the images are 320x240"),
        (info(x=0.05), (480, 1280), "both views, so split"),
    ],
)
def test_bad_calibrations_are_refused(right, shape, message):
    with pytest.raises(InputError, match=message):
        stereo_camera(from_message(info()), from_message(right), shape)


@pytest.mark.parametrize("x", [0, -0.05, 0.2])
def test_the_baseline_parameter_overrides(x):
    assert stereo_camera(from_message(info()), from_message(info(x=x)), (480, 640), 0.05) == CAMERA


def test_the_lens_is_carried_and_calibrations_are_keys():
    message = info()
    message.d, message.distortion_model = np.array([-0.2, 0.1, 0, 0]), "Kannala Brandt4"
    message.r = cv2.Rodrigues(np.array([0, 0.02, 0]))[0].ravel()
    lens = from_message(message).lens
    assert (lens.model, lens.distortion) == ("equidistant", (-0.2, 0.1, 0, 0))
    assert lens.rotation == tuple(message.r) and not lens.ideal
    assert len({from_message(one) for one in (message, info(), info())}) == 2


def test_k_alone_serves_with_a_baseline():
    message = info()
    message.p, message.r = np.zeros(12), np.zeros(9)
    only_k = from_message(message)
    assert only_k.lens.ideal
    assert stereo_camera(only_k, only_k, (480, 640), 0.05) == CAMERA
    with pytest.raises(InputError, match="set baseline"):
        stereo_camera(only_k, only_k, (480, 640))


@pytest.mark.parametrize("scale", [0.5, 0.8, 1.25, 2])
def test_a_projection_for_another_resolution_is_named(scale):
    message = info()
    message.p[:8] *= scale
    stale = from_message(message)
    with pytest.raises(InputError, match=r"left P .* 640x480 image, though K \(fx 400"):
        stereo_camera(stale, stale, (480, 640), 0.05)


@pytest.mark.parametrize("seed", range(20))
def test_true_projections_of_turned_cameras_are_not_called_stale(seed):
    random = np.random.RandomState(seed)
    k, d = info().k.reshape(3, 3), np.array([random.uniform(-0.2, 0.1), 0.03, 0, 0, 0])
    turn = cv2.Rodrigues(random.uniform(-1, 1, 3) * [0.05, 0.4, 0.05])[0]
    move = np.array([[-0.1], [0], [random.uniform(-0.03, 0.03)]])
    flags = random.choice([0, cv2.CALIB_ZERO_DISPARITY])
    _, r, _, p, *_ = cv2.stereoRectify(k, d, k, d, (640, 480), turn, move, flags=flags)
    message = info()
    message.d, message.r, message.p = d, r.ravel(), p.ravel()
    assert not from_message(message).problem


@pytest.mark.parametrize("baseline", [0, 0.05])
def test_a_vertical_rig_is_named(baseline):
    lower = info()
    lower.p[7] = -402 * 0.05
    with pytest.raises(InputError, match=r"vertical, with 0\.05 m"):
        stereo_camera(from_message(info()), from_message(lower), (480, 640), baseline)


def read_out(shape, size, binning=1, rois=((0, 0, 0, 0),) * 2, cameras=(CAMERA, CAMERA)):
    """The camera for images of `shape`, from a driver that sends this size, binning and ROI."""
    calibrations = []
    for camera, roi, x in zip(cameras, rois, (0, 0.05)):
        message = info(camera, x)
        message.width, message.height = size
        message.binning_x = message.binning_y = binning
        vars(message.roi).update(zip(("x_offset", "y_offset", "width", "height"), roi))
        calibrations.append(from_message(message))
    left, right = at_size(*calibrations, shape)
    camera = stereo_camera(left, right, shape)
    assert left.lens[:4] == camera[:4]
    return camera


@pytest.mark.parametrize(
    ("size", "binning", "roi"),
    [
        ((2560, 1920), 4, (0, 0, 0, 0)),
        ((1280, 960), 2, (0, 0, 1280, 960)),
        ((640, 480), 2, (0, 0, 0, 0)),
        ((640, 480), 2, (0, 0, 640, 480)),
        ((640, 480), 2, (0, 0, 1280, 960)),
        ((1280, 1024), 1, (320, 272, 640, 480)),
        ((640, 480), 1, (320, 272, 640, 480)),
        ((640, 480), 1, (16, 8, 640, 480)),
        ((2048, 1536), 2, (384, 288, 1280, 960)),
        ((640, 480), 2, (384, 288, 1280, 960)),
    ],
)
def test_binning_and_an_roi_that_k_and_p_contain_are_not_applied_again(size, binning, roi):
    assert read_out((480, 640), size, binning, (roi, roi)) == pytest.approx(CAMERA)


@pytest.mark.parametrize(
    ("size", "binning", "roi", "expected"),
    [
        ((640, 480), 2, (0, 0, 0, 0), (200, 201, 160, 120)),
        ((320, 240), 2, (0, 0, 0, 0), (200, 201, 160, 120)),
        ((320, 240), 1, (160, 120, 320, 240), (400, 402, 160, 120)),
        ((640, 480), 1, (320, 0, 320, 240), (400, 402, 0, 240)),
        ((1280, 960), 2, (400, 200, 640, 480), (400, 402, 120, 140)),
    ],
)
def test_what_k_and_p_lack_is_applied_whatever_the_size_says(size, binning, roi, expected):
    assert read_out((240, 320), size, binning, (roi, roi))[:5] == pytest.approx((*expected, 0.05))


def test_binning_and_rois_that_cannot_be_told_are_named():
    with pytest.raises(InputError, match=r"binning 4x4 .* whether K and P contain"):
        read_out((360, 480), (1920, 1440), 4)
    with pytest.raises(InputError, match=r"for 320x240 or 640x480, with binning 2x2 .* 160x120"):
        read_out((120, 160), (640, 480), 2)
    cameras = [CAMERA._replace(cx=cx) for cx in (318, 322)]
    with pytest.raises(InputError, match="one side's K and P seem to contain its ROI"):
        read_out((480, 640), (800, 480), 1, [(80, 0, 640, 480)] * 2, cameras)
