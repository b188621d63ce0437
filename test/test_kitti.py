import numpy as np
import pytest
from support import rigs

from stereo_conf_node import Camera, InputError, Lens
from stereo_conf_node.formats.calibration_files import read_calibrations
from stereo_conf_node.geometry.calibration import at_size, stereo_camera

SHAPE, K = (376, 1240), Lens(720, 720, 610, 180).matrix
XS = (0, 0.54, -0.06, 0.475)


def row(values):
    return " ".join(f"{value:.9e}" for value in np.ravel(values))


def projection(x):
    return row(np.column_stack([K, [-720 * x, 0, 0]]))


def odometry(xs=XS):
    rows = "".join(f"P{number}: {projection(x)}\n" for number, x in enumerate(xs))
    return f"{rows}Tr: {row(np.eye(4)[:3])}\n"


@pytest.fixture
def read(tmp_path):
    def from_text(text, images=("", ""), encoding="utf-8"):
        (tmp_path / "calib.txt").write_bytes(text.encode(encoding))
        return read_calibrations(*[tmp_path / "calib.txt"] * 2, images)

    return from_text


@pytest.mark.parametrize(
    ("images", "baseline"),
    [
        (("l.png", "r.png"), 0.54),
        (("00/image_2/000000.png", "00/image_3/000000.png"), 0.535),
        (("image_00/data/1.png", "image_03/data/1.png"), 0.475),
        (("/kitti/camera_color_left/image_raw", "/kitti/camera_color_right/image_raw"), 0.535),
    ],
)
def test_the_images_names_pick_the_pair(read, images, baseline):
    camera = stereo_camera(*read(odometry(), images), SHAPE)
    assert camera == pytest.approx(Camera(720, 720, 610, 180, baseline))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", [odometry(), odometry((0, 0, 0, 0.54)), f"{projection(0)}\n{projection(0.54)}"]
)
def test_files_as_others_pass_them_on(read, text, encoding):
    both = read(text.replace("\n", "\r\n"), encoding=encoding)
    assert stereo_camera(*both, SHAPE).baseline == pytest.approx(0.54)


@pytest.mark.parametrize(
    ("text", "shape", "message"),
    [
        (odometry((0, 0.54, 0, 0.3)), SHAPE, "two pairs, 0.54 m and 0.3 m wide"),
        (odometry((0,)), SHAPE, "no pair"),
        (f"{row(np.eye(4)[:3])}\n" * 9, SHAPE, "as KITTI's poses"),
        (odometry(), (188, 620), "centre near 610, 180 and the images are 620x188"),
        (odometry(), (512, 1392), "centre near 610, 180 and the images are 1392x512"),
    ],
)
def test_what_could_give_another_depth_is_refused(read, text, shape, message):
    with pytest.raises(InputError, match=message):
        stereo_camera(*read(text), shape)


def test_the_raw_datas_file_serves_raw_and_rectified_images(read):
    text, pixels, d = "calib_time: 01-Jan-2020 10:00:00\n", [], [-0.3, 0.1, 0.001, 0.002, -0.02]
    for number, x in enumerate(XS):
        k = Lens(980 + number, 975, 690, 250 - number).matrix
        r = rigs.pose(0, turn=(0.01, x / 30, -0.01))[:3, :3]
        fields = dict(S=(1392, 512), K=k, D=d, S_rect=SHAPE[::-1], R_rect=r)
        text += "".join(f"{name}_0{number}: {row(value)}\n" for name, value in fields.items())
        text += f"P_rect_0{number}: {projection(x)}\n"
        pixels.append(rigs.through_pinhole(r.T @ (rigs.POINT - [x, 0, 0]), k, d))
    assert rigs.distance(read(text), pixels[:2], (512, 1392)) == rigs.TRUE_DISTANCE
    left, right = at_size(*read(text), SHAPE)
    assert stereo_camera(left, right, SHAPE) == pytest.approx(Camera(720, 720, 610, 180, 0.54))
    assert left.lens is None
