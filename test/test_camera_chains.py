"""Kalibr's camchains and VINS's files."""

import cv2
import numpy as np
import pytest
import yaml
from support import bags, cameras, pairs, rigs

from stereo_conf_node import Camera, InputError, Lens, Lenses
from stereo_conf_node.bags.writing import OutputBag
from stereo_conf_node.cli import main
from stereo_conf_node.formats.calibration_files import read_calibrations
from stereo_conf_node.geometry.calibration import stereo_camera
from stereo_conf_node.geometry.lenses import lenses_of

SHAPE = (480, 640)
D = [-0.2, 0.05, 0.001, -0.002]
TOPICS = ["/front/left/image_raw", "/colour/image_raw", "/front/right/image_raw", "/far/image_raw"]
KS = [Lens(400 + 3 * n, 402 + n, 318 + 2 * n, 243 - n).matrix for n in range(4)]
POSES = [rigs.pose(x, x / 50, -x / 30, (x / 9, -x / 5, x / 7)) for x in (0, 0.04, 0.11, 0.3)]
CAMERAS = [
    dict(
        intrinsics=k[[0, 1, 0, 1], [0, 1, 2, 2]].tolist(),
        resolution=[640, 480],
        distortion_model="radtan",
        distortion_coeffs=D,
        rostopic=topic,
        cam_overlaps=[other for other in range(4) if other != number],
    )
    for number, (k, topic) in enumerate(zip(KS, TOPICS))
]


def distance(file, left, right, images=("", "")):
    """POINT's, if those two of the four cameras took the images."""
    pixels = [
        rigs.through_pinhole(rigs.seen_from(POSES[n], POSES[left]), KS[n], D) for n in (left, right)
    ]
    return rigs.distance(read_calibrations(file, file, images), pixels, SHAPE)


@pytest.mark.parametrize(
    ("images", "left", "right"),
    [
        ((TOPICS[0], TOPICS[2]), 0, 2),
        (("/robot/colour/image_raw/compressed", "/robot/far/image_raw/compressed"), 1, 3),
        (("/front/left/image_mono", "/front/right/image_mono"), 0, 2),
        (("mav0/cam2/data/1.png", "mav0/cam3/data/1.png"), 2, 3),
    ],
)
def test_the_images_names_pick_the_pair(tmp_path, images, left, right):
    file = rigs.write_chain(tmp_path, CAMERAS, POSES)
    assert distance(file, left, right, images) == rigs.TRUE_DISTANCE


@pytest.mark.parametrize(
    ("keep", "images", "message"),
    [
        (
            None,
            ("l.png", "r.png"),
            r"cam3 \(/far/image_raw\): the names 'l.png' and 'r.png' pick no",
        ),
        (None, (TOPICS[2], TOPICS[0]), "puts /front/right/image_raw on the right"),
        ({0: 0, 1: 1}, (TOPICS[0], TOPICS[2]), "only /front/left/image_raw is one of those"),
        ({0: 0}, ("", ""), "calibrate both cameras together"),
        ({0: 0, 2: 2}, ("", ""), "lacks cam1, through which cam2 is placed"),
        ({0: 0, 2: 1}, ("", ""), "a camera between cam0 and cam1 was removed"),
        ({1: 0, 3: 1}, ("", ""), "a camera between cam0 and cam1 was removed"),
    ],
)
def test_a_pair_that_is_not_clear_is_refused(tmp_path, keep, images, message):
    file = rigs.write_chain(tmp_path, CAMERAS, POSES, keep)
    with pytest.raises(InputError, match=message):
        read_calibrations(file, file, images)


@pytest.mark.parametrize("keep", [{0: 0, 1: 1}, {1: 1, 2: 2}, {2: 0, 3: 1}])
def test_neighbours_may_be_cut_out_of_a_chain(tmp_path, keep):
    assert distance(rigs.write_chain(tmp_path, CAMERAS, POSES, keep), *keep) == rigs.TRUE_DISTANCE


@pytest.mark.parametrize(("name", "form"), [("T_imu_cam", np.array), ("T_cam_imu", np.linalg.inv)])
def test_poses_on_the_imu_need_no_camera_between(tmp_path, name, form):
    imu = rigs.pose(0.1, 0.2, 0.3, (1, -1, 1))
    placed = [{**one, name: form(imu @ pose).tolist()} for one, pose in zip(CAMERAS, POSES)]
    file = rigs.write_chain(tmp_path, placed, POSES, {0: 0, 2: 2})
    assert distance(file, 0, 2) == rigs.TRUE_DISTANCE


def test_kalibrs_omni_model(tmp_path):
    omni = [
        dict(one, camera_model="omni", intrinsics=[1.3, 900, 905, 318, 243]) for one in CAMERAS[:2]
    ]
    file, k = rigs.write_chain(tmp_path, omni, POSES[:2]), Lens(900, 905, 318, 243).matrix
    pixels = [rigs.through_mei(rigs.seen_from(pose, POSES[0]), 1.3, k, D) for pose in POSES[:2]]
    assert rigs.distance(read_calibrations(file, file), pixels, SHAPE) == rigs.TRUE_DISTANCE


@pytest.mark.parametrize(("k1", "likely_raw"), [(0.004, False), (-0.025, True)])
def test_a_chain_that_may_be_of_rectified_images_keeps_their_camera(tmp_path, k1, likely_raw):
    flat = dict(CAMERAS[0], distortion_coeffs=[k1, 0, 0, 0], cam_overlaps=[])
    file = rigs.write_chain(tmp_path, [flat, flat], [rigs.pose(0), rigs.pose(0.1, z=0.005)])
    both = read_calibrations(file, file)
    camera = stereo_camera(*both, SHAPE)
    assert camera == pytest.approx(Camera(400, 402, 318, 243, np.hypot(0.1, 0.005)), abs=1e-3)
    assert lenses_of(*both, "auto", "image_raw").likely_raw == likely_raw


def small_chain(folder, topics, xs):
    """For the bags' camera, behind lenses that distort."""
    lens = dict(intrinsics=list(bags.CAMERA[:4]), resolution=[320, 120], distortion_coeffs=D)
    named = [dict(lens, rostopic=topic) for topic in topics]
    file = rigs.write_chain(folder, named, [rigs.pose(x) for x in xs])
    return [f"--{side}-calibration={file}" for side in ("left", "right")]


@pytest.mark.parametrize(
    ("recorded", "listed", "xs"),
    [
        (("/cam1/image_raw", "/cam0/image_raw"), ("", ""), (0.05, 0)),
        (("/b", "/a"), ("/a", "/b"), (0.05, 0)),
        (
            ("/cam0/image_raw", "/cam1/image_raw"),
            ("/cam1/image_raw", "/c", "/cam0/image_raw"),
            (0.05, 0.02, 0),
        ),
    ],
)
def test_bag_takes_its_sides_from_the_chain(tmp_path, recorded, listed, xs):
    lens = Lens(*bags.CAMERA[:4], distortion=D)
    raw = cameras.raw(bags.PAIRS[0], bags.CAMERA, Lenses(lens, lens))
    with OutputBag(tmp_path / "in", "sqlite3") as out:
        stamped = bags.header(out.messages, bags.START, "optical")
        for topic, image in zip(recorded, out.messages.inputs(stamped, raw, bags.CAMERA)[1]):
            out.write(topic, bags.START, image)
    assert bags.run(tmp_path / "in", tmp_path / "out", *small_chain(tmp_path, listed, xs)) == 0
    assert bags.frames(tmp_path / "out") == [0]


def test_rectified_images_are_refused_with_a_chain_for_raw_ones(tmp_path, capsys):
    files = [str(tmp_path / name) for name in ("l.png", "r.png")]
    for file, image in zip(files, pairs.shifted(120, 320, 30)):
        cv2.imwrite(file, image)
    arguments = ["match", *files, f"-o={tmp_path}", *small_chain(tmp_path, ("", ""), (0, 0.05))]
    assert main(arguments) == 1 and not (tmp_path / "cloud.ply").exists()
    assert "the calibration describes only raw ones" in capsys.readouterr().err
    assert main([*arguments, "--rectify=never"]) == 0


def vins_camera(model, k):
    pinhole = k[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
    names = {"PINHOLE": "fx fy cx cy", "MEI": "gamma1 gamma2 u0 v0"}
    projection = dict(zip(names.get(model, "mu mv u0 v0 k2 k3 k4 k5").split(), pinhole + D))
    fields = dict(model_type=model, image_width=640, image_height=480)
    fields.update(projection_parameters=projection, mirror_parameters=dict(xi=0.4))
    fields.update(distortion_parameters=dict(zip(("k1", "k2", "p1", "p2"), D)))
    return "%YAML:1.0\n---\n" + yaml.safe_dump(fields)


def write_vins(folder, model="PINHOLE", estimate=0):
    text = f"%YAML:1.0\n\nnum_of_cam: 2\nestimate_extrinsic: {estimate}  # of 0, 1 and 2\n"
    for number in 0, 1:
        (folder / f"{number}.yaml").write_text(vins_camera(model, KS[number]))
        pose = (rigs.pose(0.1, 0.2, 0.3, (1, -1, 1)) @ POSES[number]).ravel().tolist()
        text += f'image{number}_topic: "{TOPICS[number]}"\ncam{number}_calib: "{number}.yaml"\n'
        text += f"body_T_cam{number}: !!opencv-matrix\n   rows: 4\n   dt: d\n   data: {pose}\n"
    (folder / "config.yaml").write_text(text)
    return [folder / "config.yaml"] * 2


@pytest.mark.parametrize(
    ("model", "project"),
    [
        ("PINHOLE", rigs.through_pinhole),
        ("KANNALA_BRANDT", rigs.through_fisheye),
        ("MEI", lambda point, k, d: rigs.through_mei(point, 0.4, k, d)),
    ],
)
def test_a_vins_config_and_the_files_that_it_names(tmp_path, model, project):
    pixels = [project(rigs.seen_from(POSES[n], POSES[0]), KS[n], D) for n in (0, 1)]
    both = read_calibrations(*write_vins(tmp_path, model), TOPICS[:2])
    assert rigs.distance(both, pixels, SHAPE) == rigs.TRUE_DISTANCE


def test_vins_camera_files_alone_need_like_lenses_and_a_baseline(tmp_path):
    write_vins(tmp_path)
    both = read_calibrations(tmp_path / "0.yaml", tmp_path / "0.yaml")
    assert stereo_camera(*both, SHAPE, 0.05) == Camera(400, 402, 318, 243, 0.05)
    assert both[0].lens.distortion == tuple(D)
    with pytest.raises(InputError, match="VINS's camera files hold none"):
        stereo_camera(*both, SHAPE)
    with pytest.raises(InputError, match="give the config that names them"):
        read_calibrations(tmp_path / "0.yaml", tmp_path / "1.yaml")


@pytest.mark.parametrize(
    ("changes", "message"),
    [(dict(estimate=1), "for guesses"), (dict(model="SCARAMUZZA"), "model_type 'SCARAMUZZA'")],
)
def test_vins_files_that_cannot_serve_are_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_calibrations(*write_vins(tmp_path, **changes))
