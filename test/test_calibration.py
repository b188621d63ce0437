import numpy as np
import pytest
from support import pairs
from support.messages import PlainMessages, header

from stereo_conf_node import Camera, InputError
from stereo_conf_node.geometry.calibration import from_message, read_calibration, stereo_camera

CAMERA = Camera(400.0, 402.0, 320.0, 240.0, 0.05)
TOOL_FILE = """image_width: 640
image_height: 480
projection_matrix:
  rows: 3
  cols: 4
  data: [400., 0., 320., -2e1, 0., 402., 240., 0., 0., 0., 1., 0.]
"""
ECHO_FILE = "height: 480\nwidth: 640\np:\n" + "".join(
    f"- {value}\n" for value in (400, 0, 320, -20, 0, 402, 240, 0, 0, 0, 1, 0)
)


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
        (info(x=float("nan")), (480, 640), "zero or invalid"),
        (info(CAMERA._replace(cy=243), 0.05), (480, 640), "as one stereo pair"),
        (info(x=0.05), (240, 320), "is for 640x480 and the images are 320x240"),
    ],
)
def test_bad_calibrations_are_refused(right, shape, message):
    with pytest.raises(InputError, match=message):
        stereo_camera(from_message(info()), from_message(right), shape)


@pytest.mark.parametrize("x", [0, -0.05, 0.2])
def test_the_baseline_parameter_overrides(x):
    assert stereo_camera(from_message(info()), from_message(info(x=x)), (480, 640), 0.05) == CAMERA


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", [TOOL_FILE, ECHO_FILE + "---\n" + ECHO_FILE + "---\n", ECHO_FILE.replace("p:", "P:")]
)
def test_files_as_tools_and_people_save_them(tmp_path, text, encoding):
    (tmp_path / "right.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_calibration(tmp_path / "right.yaml") == from_message(info(x=0.05))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no fields"),
        ("width: 6\nheight: 4", "no 'p'"),
        (ECHO_FILE[:-4], "11 values"),
        (ECHO_FILE.replace("480", ""), "no 'height'"),
        ("a: [", "line 1"),
    ],
)
def test_broken_files_are_named(tmp_path, text, message):
    (tmp_path / "left.yaml").write_text(text)
    with pytest.raises(InputError, match=f"left.yaml is not a camera calibration .*{message}"):
        read_calibration(tmp_path / "left.yaml")


def test_real_files():
    def camera(folder, shape, baseline=0.0):
        files = sorted(pairs.public("calibration", folder).iterdir())
        return stereo_camera(*map(read_calibration, files), shape, baseline)

    assert camera("d435_topic_echo", (480, 848)).baseline == pytest.approx(0.050058, rel=1e-4)
    assert camera("camera_calibration", (480, 640)).baseline == pytest.approx(0.50387, rel=1e-4)
    with pytest.raises(InputError, match="baseline is 0 m"):
        camera("zero_baseline", (480, 640))
    with pytest.raises(InputError, match="as one stereo pair"):
        camera("zero_baseline", (480, 640), 0.1)
