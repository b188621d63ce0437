"""Data sets as they unpack, and folders from a user's own camera."""

import shutil
import tracemalloc

import cv2
import numpy as np
import pytest

pytest.importorskip("rosbags")
from support.bags import CAMERA, PAIRS, SHIFTS, read, run

from stereo_conf_node import InputError
from stereo_conf_node.bags.folders.image_folder import ImageFolder
from stereo_conf_node.bags.folders.layout import find_cameras
from stereo_conf_node.bags.folders.sequence import FileSequence
from stereo_conf_node.stream.pairing import stamp_of
from stereo_conf_node.stream.parameters import Options

EUROC = [1403636579763555584 + n * 50_000_000 for n in range(3)]
RAW = [1317042145_967790592 + n * 100_000_000 for n in range(3)]
LENS = "camera_model: pinhole, intrinsics: [200, 200, 159.5, 59.5], resolution: [320, 120]"


def projection(x):
    return [200, 0, 159.5, -200 * x, 0, 200, 59.5, 0, 0, 0, 1, 0]


def pose(x):
    return [[1, 0, 0, x], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def write_images(folders, names, convert=lambda image: image):
    for side, folder in enumerate(folders):
        folder.mkdir(parents=True, exist_ok=True)
        for number, name in enumerate(names):
            cv2.imwrite(str(folder / name), convert(PAIRS[number % len(PAIRS)][side]))


def kitti_rows(name):
    # The colour pair is twice as wide, so that a wrong choice shows.
    rows = (" ".join(map(str, projection(x))) for x in (0, 0.05, -0.01, 0.09))
    return "".join(f"{name}{n}: {row}\nS_rect_0{n}: 320 120\n" for n, row in enumerate(rows))


def euroc(root):
    cameras = [root / "MH_01/mav0" / name for name in ("cam0", "cam1")]
    write_images([camera / "data" for camera in cameras], [f"{stamp}.png" for stamp in EUROC])
    for camera, x in zip(cameras, (0, 0.05)):
        rows = "".join(f"{stamp},{stamp}.png\r\n" for stamp in EUROC)
        write(camera / "data.csv", f"#timestamp [ns],filename\r\n{rows}")
        fields = f"{LENS}, distortion_model: radial-tangential, distortion_coefficients: [0,0,0,0]"
        write(camera / "sensor.yaml", f"{{{fields}, T_BS: {{data: {sum(pose(x), [])}}}}}")  # noqa: RUF017
    return EUROC


def tum_vi(root):
    """In 16 bits, and here with cam0 on the right."""
    cameras = [root / f"room1/mav0/{name}/data" for name in ("cam1", "cam0")]
    write_images(cameras, [f"{stamp}.png" for stamp in EUROC], lambda one: one.astype("u2") << 8)
    for camera in cameras:
        write(root / "room1/dso" / camera.parent.name / "camera.txt")
        (root / "room1/dso" / camera.parent.name / "images").symlink_to(camera)
    lens = f"{LENS}, distortion_model: radtan, distortion_coeffs: [0, 0, 0, 0]"
    chain = f"cam0: {{{lens}}}\ncam1: {{{lens}, T_cn_cnm1: {pose(0.05)}}}"
    write(root / "room1/dso/camchain.yaml", chain)
    return EUROC


def kitti_odometry(root):
    folder = root / "dataset/sequences/04"
    for pair in (0, 1), (2, 3):
        write_images([folder / f"image_{n}" for n in pair], [f"{n:06}.png" for n in range(3)])
    write(folder / "calib.txt", kitti_rows("P"))
    write(folder / "times.txt", "0.000000e+00\n1.037359e-01\n2.073381e-01\n")
    return [0, 103_735_900, 207_338_100]


def kitti_raw(root):
    cameras = [root / f"2011_09_26/drive_0001_sync/image_0{n}" for n in (0, 1)]
    write_images([camera / "data" for camera in cameras], [f"{n:010}.png" for n in range(3)])
    for camera, digit in zip(cameras, "71"):
        times = (f"2011-09-26 13:02:{seconds}6{digit}790592\n" for seconds in (25.9, 26.0, 26.1))
        write(camera / "timestamps.txt", "".join(times))
    write(root / "2011_09_26/calib_cam_to_cam.txt", kitti_rows("P_rect_0"))
    return RAW


def own_camera(root, count=3):
    write_images([root / "left", root / "right"], [f"{n + 9}.png" for n in range(count)])
    for side, x in ("left", 0), ("right", 0.05):
        write(root / f"{side}.yaml", f"{{width: 320, height: 120, p: {projection(x)}}}")
    return [10**9 + round(n * 1e9 / 30) for n in range(count)]


def depths(bag):
    return [np.median(cloud.data.view("f4")[2::4]) for cloud in read(bag, "/points2")]


def right_depths(*numbers):
    return pytest.approx([CAMERA.depth(SHIFTS[n % len(SHIFTS)]) for n in numbers], rel=0.01)


@pytest.mark.parametrize("unpack", [euroc, tum_vi, kitti_odometry, kitti_raw, own_camera])
def test_a_folder_needs_no_flags_and_becomes_a_whole_bag(tmp_path, unpack):
    stamps = unpack(tmp_path / "in")
    assert run(tmp_path / "in", tmp_path / "out", "--topics", "points2") == 0
    assert list(map(stamp_of, read(tmp_path / "out", "/points2"))) == stamps
    assert depths(tmp_path / "out") == right_depths(0, 1, 2)
    assert run(tmp_path / "out", tmp_path / "again", "--topics", "points2") == 0
    assert depths(tmp_path / "again") == depths(tmp_path / "out")


def test_flags_choose_the_cameras_and_the_rate(tmp_path):
    kitti_odometry(tmp_path)
    flags = "--left-image", "image_2", "--frame-rate", 10
    assert run(tmp_path / "dataset/sequences/04", tmp_path / "out", *flags) == 0
    assert [depth / 2 for depth in depths(tmp_path / "out")] == right_depths(0, 1, 2)
    assert set(np.diff(list(map(stamp_of, read(tmp_path / "out", "/points2"))))) == {10**8}


@pytest.mark.parametrize(("rate", "name"), [(9.6437, "v.mp4"), (90.123, "v.mp4"), (20, "v.avi")])
def test_a_video_has_the_recordings_rate(tmp_path, rate, name):
    own_camera(tmp_path / "in", 9)
    (tmp_path / "in/left/10.png").unlink()
    flags = "--frame-rate", rate, "--video", tmp_path / name, "--topics", "depth/camera_info"
    assert run(tmp_path / "in", tmp_path / "out", *flags) == 0
    video = cv2.VideoCapture(str(tmp_path / name))
    assert video.get(cv2.CAP_PROP_FPS) == pytest.approx(rate, rel=1e-3)
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) == 8


def test_unpaired_and_unreadable_files_are_named(tmp_path, capsys):
    own_camera(tmp_path, 5)
    (tmp_path / "right/10.png").unlink()
    write(tmp_path / "left/11.png", "not a picture")
    write(tmp_path / "left/._9.png"), write(tmp_path / "left/Thumbs.db")
    assert run(tmp_path, tmp_path / "out") == 1
    said = capsys.readouterr().err
    assert f"1 files have no partner: {tmp_path / 'left/10.png'}" in said
    assert f"{tmp_path / 'left/11.png'} is damaged" in said
    assert depths(tmp_path / "out") == right_depths(0, 3, 4)


def sequence(root, left, right, folders=("left", "right"), tolerance=10**6):
    for folder, names in zip(folders, (left, right)):
        for name in names.split():
            write(root / folder / name)
    return FileSequence(find_cameras(root), None, tolerance)


def pairs_of(found):
    left, right = found.sides
    return [(left[stamp].name, right[stamp].name) for stamp in sorted(left) if stamp in right]


@pytest.mark.parametrize(
    ("left", "right", "folders"),
    [
        ("left_2.png left_10.png", "right_2.png right_10.png", ("left", "right")),
        ("L2.JPG L10.JPG", "R002.jpg R010.jpg", ("L", "R")),
        ("2_l.tif 10_l.tif", "2_r.tif 10_r.tif", ("image_l", "image_r")),
        ("cam0_2.pgm cam0_10.pgm", "cam1_2.pgm cam1_10.pgm", ("cam0", "cam1")),
        ("a_9.png b_1.png", "a_9.png b_1.png", ("Left Camera", "Right Camera")),
        ("image_0.png image_1.png", "image_0.png image_1.png", ("image_0", "image_1")),
        ("1700000000.9.png 1700000001.png", "1700000000.9004.png 1700000001.0.png", ("l", "r")),
        ("1700000000_5.png 1700000000_40.png", "1700000000_5.png 1700000000_40.png", ("l", "r")),
    ],
)
def test_files_pair_in_natural_order(tmp_path, left, right, folders):
    found = sequence(tmp_path, left, right, folders)
    assert pairs_of(found) == list(zip(left.split(), right.split())) and not found.unpaired()


def test_stamps_pair_within_the_tolerance(tmp_path):
    left, right = (
        "1700000000000.png 1700000000100.png",
        "1700000000003.png 1700000000120.png preview.png",
    )
    assert not pairs_of(sequence(tmp_path, left, right))
    found = sequence(tmp_path, left, right, tolerance=5 * 10**6)
    assert pairs_of(found) == [("1700000000000.png", "1700000000003.png")]
    assert [file.stem[-3:] for file in found.unpaired()] == ["100", "120", "iew"]


def test_a_gap_shifts_no_time_and_is_a_loss(tmp_path):
    write(tmp_path / "times.txt", "\ufeff# seconds\r\n0\r\n0.1\r\n 0.2 \r\n\r\n")
    found = sequence(tmp_path, "0.png 2.png", "0.png 2.png")
    assert list(found.sides[0]) == [0, 200_000_000] and "lists 1 frames" in found.missing[0]


def test_a_table_gives_the_stamps_of_numbered_files(tmp_path):
    for side in "left", "right":
        write(tmp_path / side / "data.csv", 'stamp;file\n"50";"b.png"\na.png;70\n90;gone.png\n')
    found = sequence(tmp_path, "a.png b.png", "a.png b.png")
    assert sorted(found.sides[0]) == [50, 70] and pairs_of(found)[0] == ("b.png", "b.png")
    assert "such as gone.png" in found.missing[0]


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("times.txt", "0\n0,1\n", "line 2 of .*'0,1', is neither seconds"),
        ("times.txt", "0.1\n0.1\n", "not later than the one before"),
        ("times.txt", "0\n", "has 1 times for 2 frames"),
        ("left/data.csv", "1.4E+18,0.png", "not whole nanoseconds"),
        ("left/01.jpg", "", "are the same frame"),
        ("left_rect/0.png", "", None),
    ],
)
def test_what_cannot_be_told_is_refused(tmp_path, file, text, words):
    write(tmp_path / file, text), write(tmp_path / "right_rect/0.png")
    with pytest.raises(InputError, match=words or "2 stereo pairs .left and right; left_rect"):
        sequence(tmp_path, "0.png 1.png", "0.png 1.png")


def test_errors_name_the_fix(tmp_path, capsys):
    own_camera(tmp_path / "in")
    (tmp_path / "in/left.yaml").unlink()
    assert run(tmp_path / "in", tmp_path / "out") == 1
    assert "give --left-calibration" in capsys.readouterr().err
    shutil.rmtree(tmp_path / "in/right")
    assert run(tmp_path / "in", tmp_path / "out") == 1
    assert "name them with --left-image" in capsys.readouterr().err
    with pytest.raises(InputError, match="no left and right files have the same name"):
        sequence(tmp_path / "other", "a.png", "b.png")
    assert not (tmp_path / "out").exists()


def test_a_long_folder_is_streamed(tmp_path):
    own_camera(tmp_path, 1)
    for number in range(10, 310):
        for side in "left", "right":
            (tmp_path / f"{side}/{number}.png").symlink_to("9.png")
    files = str(tmp_path / "left.yaml"), str(tmp_path / "right.yaml")
    source = ImageFolder(find_cameras(tmp_path), Options(*files), None)
    tracemalloc.start()
    size = sum(len(record.data) for record in source.records(lambda _: True))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert size > 23e6 and peak < 4e6
