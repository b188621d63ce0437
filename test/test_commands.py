"""The commands as a user runs them, on files made here."""

import json
import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from support import pairs
from support.commands import SENSOR, write_scene

from stereo_conf_node import Matcher
from stereo_conf_node.evaluation.scenes import read_scenes
from stereo_conf_node.model import BUILT_IN
from stereo_conf_node.simulation import Pose, furnished_room, wall

pytest.importorskip("numba")
LENS = ["--focal", SENSOR.camera.fx, "--baseline", 0.05]


def test_match_writes_what_the_library_gives(run, tmp_path):
    left, right, *_ = SENSOR.capture(wall(0.8))
    cv2.imwrite("l.png", left.astype(np.uint16) << 4)
    cv2.imwrite("r.tiff", right.astype(np.uint16) << 4)
    assert "Matched on the CPU" in run("match", "l.png", "r.tiff", *LENS, "--refine", "kovtun")
    expected = Matcher(refine="kovtun").match(left, right, SENSOR.camera)
    for name in ("disparity.tiff", "depth.tiff", "confidence.png", "left_image.png"):
        stored = cv2.imread(f"match/{name}", cv2.IMREAD_UNCHANGED)
        np.testing.assert_array_equal(stored, getattr(expected, name.split(".")[0]))
    np.testing.assert_array_equal(cv2.imread("match/certified.png", 0) > 0, expected.certified)
    head, body = (tmp_path / "match/cloud.ply").read_bytes().split(b"end_header\n")
    assert f"vertex {len(expected.points)}\n".encode() in head
    assert np.frombuffer(body, "<f4,<f4,<f4,u1,u1").tolist() == expected.points.tolist()


def test_match_names_what_is_wrong(run, tmp_path):
    cv2.imwrite("a.png", np.zeros((40, 50), np.uint8))
    cv2.imwrite("b.png", np.zeros((40, 60), np.uint8))
    (tmp_path / "c.png").write_text("not a picture")
    assert "cannot read d.png" in run("match", "a.png", "d.png", status=1)
    assert "c.png is damaged" in run("match", "a.png", "c.png", status=1)
    assert "a.png and b.png: the left image is 50x40" in run("match", "a.png", "b.png", status=1)
    assert "--focal with --baseline" in run("match", "a.png", "a.png", "--focal", 9, status=1)
    cv2.imwrite("b.png", np.zeros((40, 50), np.uint8))
    assert "refused: the images are too dark" in run("match", "a.png", "b.png", status=1)
    assert "side by side, split it" in run("match", "a.png", "a.png", status=1)


def test_match_leaves_nothing_of_an_earlier_pair(run, tmp_path):
    for name, image in zip(("l.png", "r.png"), SENSOR.capture(wall(0.8))):
        cv2.imwrite(name, image)
    run("match", "l.png", "r.png", *LENS, "--refine", "kovtun")
    (tmp_path / "match/notes.txt").touch()
    run("match", "l.png", "r.png")
    left = {file.stem for file in (tmp_path / "match").iterdir()}
    assert left == {"disparity", "confidence", "trusted", "left_image", "preview", "notes"}


@pytest.mark.parametrize(
    ("training", "truth", "test"),
    [
        ("two_view_training", "two_view_training_gt", "two_view_test"),
        ("Mid-data-Q/Mid/trainingQ", "Mid-GT0-Q/Mid/trainingQ", "Mid-data-Q/Mid/testQ"),
    ],
)
def test_evaluate_takes_sets_as_they_unpack(run, tmp_path, training, truth, test):
    pytest.importorskip("matplotlib")
    scene = write_scene(tmp_path / "set" / training / "room", layout="eth3d")
    (tmp_path / "set" / truth / "room").mkdir(parents=True)
    (scene / "disp0GT.pfm").rename(tmp_path / "set" / truth / "room/disp0GT.pfm")
    shutil.copytree(scene, tmp_path / "set" / test / "room")
    output = run("evaluate", "set")
    assert f"no ground truth: {test}/room." in output and "%|" not in output
    report = json.loads((tmp_path / "evaluation/report.json").read_text())
    assert list(report["scenes"]) == [f"{training}/room", "(all)"]
    assert [scene.name for scene in read_scenes(scene.parent)] == ["room"]
    assert "no scenes with ground truth" in run("evaluate", f"set/{test}", status=1)


def test_evaluate_reads_every_layout_alike(run, tmp_path):
    pytest.importorskip("matplotlib")
    write_scene(tmp_path / "set" / "<b>ours")
    write_scene(tmp_path / "set" / "middlebury", layout="middlebury")
    write_scene(tmp_path / "set" / "deep" / "eth3d", layout="eth3d", byte_order=">")
    assert "article's model" in run("evaluate", "set")
    report = json.loads((tmp_path / "evaluation/report.json").read_text())
    scenes, auc = report["scenes"], {name: row["auc"] for name, row in report["measures"].items()}
    assert scenes["<b>ours"] == scenes["middlebury"] == scenes["deep/eth3d"]
    assert auc["oracle"] <= auc["stereo_conf_node"] < auc["margin"] < auc["random"]
    page = (tmp_path / "evaluation/report.html").read_text()
    assert "&lt;b&gt;ours" in page and "<b>" not in page and not re.search('src="(?!data:)', page)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("disp0GT.pfm", b"Pf\n320 200\n-1\nshort", "disp0GT.pfm is cut short"),
        (
            "disp0GT.pfm",
            b"Pf\n1 1\n-1\n\0\0\x80?",
            "disp0GT.pfm is 1x1, and its images are 320x200",
        ),
        ("calib.txt", b"width=320", "calib.txt must give ndisp"),
        ("calib.txt", b"ndisp=300", "pass --shrink 2"),
        ("im1.png", None, "im1.png: No such file"),
    ],
)
@pytest.mark.parametrize("command", ["evaluate", "fit"])
def test_a_bad_scene_file_is_named(run, tmp_path, command, file, content, message):
    pytest.importorskip("matplotlib")
    path = write_scene(tmp_path / "scene", layout="middlebury") / file
    path.write_bytes(content) if content else path.unlink()
    assert message in run(command, "scene", status=1)


def test_evaluate_a_wall(run, tmp_path):
    pytest.importorskip("matplotlib")
    (tmp_path / "wall").mkdir()

    def capture(room):
        for side, image in zip(("left", "right"), SENSOR.capture(room, Pose(yaw=0.2))):
            cv2.imwrite(f"wall/{side}_1.png", image)

    capture(wall(0.7))
    run("evaluate", "--wall", "wall", *LENS)
    row = json.loads((tmp_path / "evaluation/report.json").read_text())["walls"]["left_1.png"]
    assert row["distance_m"] == pytest.approx(0.7, rel=0.01) and 0.1 < row["scatter_mm"] < 5
    assert row["trusted_over_20mm_%"] <= row["over_20mm_%"] and row["delivered"] > 0.95
    capture(furnished_room(1))
    assert "show only the wall" in run("evaluate", "--wall", "wall", *LENS, status=1)


def test_fit_checks_its_arguments_and_says_how_to_install_pytorch(run, tmp_path, monkeypatch):
    for name in ("fitting", "checkpoint"):
        monkeypatch.delitem(sys.modules, f"stereo_conf_node.training.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    write_scene(tmp_path / "room")
    (tmp_path / "taken").touch()
    for arguments, message in [
        ([], "give a FOLDER"),
        (["room", "-o", "taken"], "taken exists"),
        (["room", "-o", "taken/model.json"], "cannot write taken/model.json"),
        (["room", "--leave-out", "hall"], "no scene 'hall' to leave out: choose from ['room']"),
        (["room", "--leave-out", "room"], "keep at least one"),
        (["--from", BUILT_IN], "its format is 3"),
        (["--from", "taken"], "cannot migrate taken"),
        (["room"], 'needs torch: run `pip install ".[fit]"`'),
    ]:
        assert message in run("fit", *arguments, status=1)


def test_the_articles_model():
    from stereo_conf_node.evaluation.measures import published_model

    assert published_model(0.682, 0.537, False) == pytest.approx(0.975, abs=5e-4)
    assert published_model(0.9, 0.9, False) == pytest.approx(0.667, abs=5e-4)
    assert published_model(0.9, 0.1, True) == 0.35


def test_ties_break_at_random_and_no_answer_ranks_last():
    from stereo_conf_node.evaluation.metrics import Ranking

    error = np.repeat([np.nan, 0.0, 5.0], [1000, 6000, 3000])
    curve = Ranking.of(np.zeros(10_000), error).wrong_among_best(np.array([0.3, 0.9, 1.0]))
    assert curve == pytest.approx([1 / 3, 1 / 3, 0.4], abs=0.02)


def test_bench(run):
    small = ["--width", 200, "--height", 100, "--frames", 3]
    report = json.loads(run("bench", *small, "--json", "--budget-ms", 10_000))
    assert report["within_budget"] and len(report["frame"]) == 4 and "search" in report["stages"]
    assert "OVER the budget" in run("bench", *small, "--budget-ms", 0.1)


def test_demo(tmp_path):
    pytest.importorskip("rclpy")
    command = ["-m", "stereo_conf_node", "demo", "--seconds", "0.2", "-o", tmp_path / "demo.png"]
    output = subprocess.check_output([sys.executable, *command], cwd=pairs.ROOT, text=True)
    assert float(re.search(r"([\d.]+)% of the cloud", output)[1]) < 1
    assert cv2.imread(str(tmp_path / "demo.png")).shape[1] == 2 * 848
