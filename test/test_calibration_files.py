import cv2
import numpy as np
import pytest
import yaml
from support import pairs, rigs

from stereo_conf_node import Camera, InputError, Lens
from stereo_conf_node.formats.calibration_files import read_calibrations
from stereo_conf_node.geometry.calibration import stereo_camera

SHAPE = (480, 640)
TOOL = """image_width: 640
image_height: 480
projection_matrix:
  rows: 3
  cols: 4
  data: [400., 0., 320., TX, 0., 402., 240., 0., 0., 0., 1., 0.]
"""
ECHO = "header:\n  frame_id: cam\nheight: 480\nwidth: 640\np:\n" + "".join(
    f"- {value}\n" for value in (400, 0, 320, "TX", 0, 402, 240, 0, 0, 0, 1, 0)
)
NOTICES = """robot@tx2:~$ ros2 topic echo /left/camera_info
WARNING: topic [/left/camera_info] does not appear to be published yet
A message was lost!!!
\ttotal count change:1
\ttotal count: 1---
"""
LENS = dict(
    camera_model="pinhole",
    intrinsics=[400, 402, 318, 243],
    resolution=[640, 480],
    distortion_model="radtan",
    distortion_coeffs=[-0.2, 0.05, 0.001, -0.002],
)
LEFT_TO_RIGHT = np.eye(4)
LEFT_TO_RIGHT[:3, :3] = cv2.Rodrigues(np.array([0.01, -0.03, 0.02]))[0]
LEFT_TO_RIGHT[:3, 3] = -0.11, 0.002, 0.003


@pytest.fixture
def read(tmp_path):
    def from_texts(left, right=None, encoding="utf-8"):
        files = tmp_path / "left.yaml", tmp_path / "right.yaml"
        for file, text in zip(files, (left, right or left)):
            file.write_bytes(text.encode(encoding))
        return read_calibrations(*map(str, files))

    return from_texts


def chain(move=LEFT_TO_RIGHT, **changes):
    lens = {**LENS, **changes}
    return yaml.safe_dump({"cam0": lens, "cam1": {**lens, "T_cn_cnm1": move.tolist()}})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        TOOL,
        TOOL.replace("  ", "\t"),
        "%YAML:1.0\n---\n" + TOOL,
        "%YAML:1.0\n" + TOOL.replace("matrix:", "matrix: !!opencv-matrix\n  dt: d"),
        ECHO.replace("p:", "P:"),
        "```yaml\n" + TOOL.replace(" ", "\xa0") + "```\n",
        NOTICES + ECHO + "---\n" + NOTICES + ECHO[:30],
    ],
)
def test_files_as_tools_and_people_save_them(read, text, encoding):
    left, right = (text.replace("\n", "\r\n").replace("TX", tx) for tx in ("0", "-2e1"))
    camera = stereo_camera(*read(left, right, encoding), SHAPE)
    assert camera == Camera(400, 402, 320, 240, 0.05)


def test_a_file_with_k_alone_serves_with_a_baseline(read):
    only_k = read("width: 640\nheight: 480\nk: [400, 0, 320, 0, 402, 240, 0, 0, 1]")
    assert stereo_camera(*only_k, SHAPE, 0.05) == Camera(400, 402, 320, 240, 0.05)


@pytest.mark.parametrize("model", ["radtan", "equidistant"])
def test_a_camchain_puts_a_point_on_one_row_at_its_true_distance(read, model):
    calibrations = read(chain(distortion_model=model))
    camera = stereo_camera(*calibrations, SHAPE)
    point, pixels = np.array([0.4, -0.3, 2, 1]), []
    for one, seen in zip(calibrations, (point, LEFT_TO_RIGHT @ point)):
        assert one.derived and one.lens.model == model.replace("radtan", "plumb_bob")
        assert one.lens.distortion == tuple(LENS["distortion_coeffs"]) and one.lens.cx == 318
        ray = np.reshape(one.lens.rotation, (3, 3)) @ seen[:3]
        pixels.append(ray[:2] / ray[2] * [one.fx, one.fy] + [one.cx, one.cy])
    (column, row), (right_column, right_row) = pixels
    ray = [(column - camera.cx) / camera.fx, (row - camera.cy) / camera.fy, 1]
    assert row == pytest.approx(right_row)
    distance = camera.depth(column - right_column) * np.linalg.norm(ray)
    assert distance == pytest.approx(np.linalg.norm(point[:3]))


def test_other_ways_to_write_a_rig_give_the_same_camera(read):
    body = np.array([[0, -1, 0, 0.1], [1, 0, 0, 0.2], [0, 0, 1, 0.3], [0, 0, 0, 1]])
    poses = body, body @ np.linalg.inv(LEFT_TO_RIGHT)
    euroc = [
        "%YAML:1.0\n" + yaml.safe_dump({**LENS, "T_BS": {"data": pose.ravel().tolist()}})
        for pose in poses
    ]
    with_imu = {
        f"cam{number}": {**LENS, "T_cam_imu": np.linalg.inv(pose).tolist()}
        for number, pose in enumerate(poses)
    }
    right_first = chain(np.linalg.inv(LEFT_TO_RIGHT))
    expected = stereo_camera(*read(chain()), SHAPE)
    for texts in euroc, [yaml.safe_dump(with_imu)], [right_first]:
        assert stereo_camera(*read(*texts), SHAPE) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no fields"),
        ("width: 6\nheight: 4", "no 'p'"),
        (ECHO.replace("- TX\n", ""), "11 values"),
        (ECHO, "'p' holds something other than numbers"),
        (ECHO.replace("480", ""), "no 'height'"),
        ("%YAML:1.0\na: [1,\nb: 2", r"line 2, 'a: \[1,'"),
        ("a:\n  b: 1\n\tc: 2", "line 3, 'c: 2': indent with spaces"),
        ("a: \0", "not YAML text"),
        ("# oST version 5.0 parameters\n\n[image]\n\nwidth\n640\n", "ost.txt: give left.yaml"),
        ("calib_time: 09-Jan-2012 13:57:47\nP_rect_00: 7.2e+02 0\n", "no 'S_rect_00'"),
        ("P0: 7.18e+02 0\n", "'P0' has 2 values, not 12"),
        (TOOL.replace("TX", "0").replace("400.", "1e300"), r"'p' holds 1e\+300"),
        ("cam0=[1 0 2; 0 1 3; 0 0 1]\n", "Middlebury"),
        ("%YAML:1.0\n---\nM1: !!opencv-matrix\n", "OpenCV's own"),
        (chain(camera_model="ds"), "'ds': calibrate with pinhole"),
        (chain(distortion_model="fov"), "'fov' with 4"),
        (chain(intrinsics=[0, 0, 0, 0]), "focal lengths are 0"),
        (chain(resolution=[320, 240]), "principal point, 318, 243, lies outside"),
        (chain(np.eye(4)), "0 m apart"),
        (chain(np.ones((4, 4))), "not a rotation"),
        (chain() + "cam2: {}", "camchain of cam0, cam1, cam2"),
    ],
)
def test_files_that_cannot_serve_are_named(read, text, message):
    with pytest.raises(InputError, match=f"left.yaml.*{message}"):
        read(text)


def test_a_camchain_on_one_side_is_named(read):
    with pytest.raises(InputError, match="camchain: give it for both sides"):
        read(TOOL, chain())


def test_real_files():
    def camera(folder, shape, baseline=0.0):
        files = sorted(pairs.public("calibration", folder).iterdir())
        return stereo_camera(*read_calibrations(*map(str, files)), shape, baseline)

    assert camera("d435_topic_echo", (480, 848)).baseline == pytest.approx(0.050058, rel=1e-4)
    assert camera("camera_calibration", SHAPE).baseline == pytest.approx(0.50387, rel=1e-4)
    with pytest.raises(InputError, match="baseline is 0 m"):
        camera("zero_baseline", SHAPE)
    with pytest.raises(InputError, match="as one stereo pair"):
        camera("zero_baseline", SHAPE, 0.1)


@pytest.mark.parametrize("model", ["distortion_model: equidistant", "camera_model: fisheye"])
def test_fisheye_files_whose_p_is_k_times_r_serve_with_a_baseline(read, model):
    ks = Lens(300, 301, 316, 236).matrix, Lens(303, 305, 325, 246).matrix
    ks[1][0, 1] = 2.5
    turns = [cv2.Rodrigues(np.array(turn))[0] for turn in ((0.01, -0.02, 0), (0, 0.012, -0.01))]
    texts, pixels, d = [], [], [0.02, -0.01, 0, 0]
    for k, r, x in zip(ks, turns, (0, 0.1)):
        matrices = dict(k=k, d=d, r=r, p=np.column_stack([k @ r, [-240 * x, 0, 0]]))
        rounded = {name: np.round(value, 5).tolist() for name, value in matrices.items()}
        texts.append(f"{model}\n" + yaml.safe_dump(dict(rounded, width=640, height=480)))
        pixels.append(rigs.through_fisheye(r.T @ (rigs.POINT - [x, 0, 0]), k, d))
    assert rigs.distance(read(*texts), pixels, SHAPE, 0.1) == rigs.TRUE_DISTANCE
    with pytest.raises(InputError, match=r"unknown, as .* fisheye's P.3.*: set baseline"):
        stereo_camera(*read(*texts), SHAPE)


@pytest.mark.parametrize("name", ["pinhole", "plumb_bob"])
def test_older_files_name_the_distortion_model_camera_model(read, name):
    left, _ = read(f"{{width: 6, height: 4, camera_model: {name}, k: [4,0,3, 0,4,2, 0,0,1]}}")
    assert left.lens.model == "plumb_bob"
