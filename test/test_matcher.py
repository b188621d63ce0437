"""The library's public behaviour, on every back end where it can differ."""

import json
import re
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import pairs

from stereo_conf_node import BackendError, Camera, InputError, Matcher
from stereo_conf_node.backends import constants as c
from stereo_conf_node.backends.network import LAYERS
from stereo_conf_node.model import BUILT_IN, load_model, to_json

CAMERA = Camera(200.0, 200.0, 79.5, 29.5, 0.05)
PLANE = pairs.noisy(pairs.shifted(60, 160, 10))


def test_a_plane_comes_out_at_its_depth(make_matcher):
    result = make_matcher().match(*PLANE, CAMERA)
    assert result.usable and result.trusted[:, 16:].mean() > 0.9
    assert np.nanmedian(result.depth) == pytest.approx(1.0, rel=0.005)
    row, column, disparity = CAMERA.project(result.points)
    np.testing.assert_array_equal([row, column], np.nonzero(result.trusted))
    np.testing.assert_allclose(disparity, result.disparity[result.trusted], atol=1e-4)
    np.testing.assert_array_equal(result.points["confidence"], result.confidence[result.trusted])
    np.testing.assert_array_equal(np.isnan(result.disparity), result.confidence == 0)


def test_unequal_principal_points_count_once(make_matcher):
    result = make_matcher().match(*PLANE, CAMERA._replace(cx_offset=5.0))
    assert np.nanmedian(result.disparity) == pytest.approx(10, abs=0.05)
    assert np.nanmedian(result.depth) == pytest.approx(2.0, rel=0.01)


def test_points_beyond_infinity_are_not_trusted(make_matcher):
    result = make_matcher().match(*PLANE, CAMERA._replace(cx_offset=12.0))
    assert len(result.points) == 0 and np.isnan(result.depth).all()


def test_a_result_outlives_the_next_call(make_matcher):
    matcher = make_matcher()
    first = matcher.match(*PLANE, CAMERA)
    arrays = [value for value in first if isinstance(value, np.ndarray)]
    before = [array.tobytes() for array in arrays]
    matcher.match(*pairs.shifted(60, 160, 20, seed=1), CAMERA)
    assert len(arrays) >= 5 and [array.tobytes() for array in arrays] == before


def test_strided_and_read_only_images(make_matcher):
    views = [np.asfortranarray(np.pad(image, 3))[3:-3, 3:-3] for image in PLANE]
    views[0].flags.writeable = False
    matcher = make_matcher()
    np.testing.assert_array_equal(matcher.match(*views).disparity, matcher.match(*PLANE).disparity)


def test_only_the_named_outputs_are_built(make_matcher):
    result = make_matcher().match(*PLANE, CAMERA, outputs=["points"])
    assert len(result.points) == round(result.trusted_share * PLANE[0].size)
    assert all(
        a is None for a in (result.disparity, result.confidence, result.trusted, result.depth)
    )


def test_without_cupy_cuda_is_an_error_and_auto_says_why(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(BackendError, match=r"CUDA cannot start .*CuPy build"):
        Matcher(backend="cuda")
    with monkeypatch.context() as patch, pytest.raises(BackendError, match=r"CUDA.*install numba"):
        patch.setitem(sys.modules, "numba", None)
        Matcher()
    pytest.importorskip("numba")
    assert "because CUDA cannot start" in Matcher().engine.description


def test_threads_may_share_a_matcher():
    pytest.importorskip("numba")
    matcher, inputs = Matcher(backend="cpu"), [pairs.shifted(120, 160, d) for d in range(4, 20)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda pair: np.nanmedian(matcher.match(*pair).disparity), inputs))
    assert found == pytest.approx(range(4, 20), abs=0.1)


def test_every_bad_setting_is_named():
    with pytest.raises(InputError) as error:
        Matcher(num_disparities=7, keep_fraction=float("nan"), backend="gpu", min_confidnce=0.5)
    assert str(error.value).split("; ") == [
        "num_disparities is 7: it must be a whole number from 8 to 256",
        "keep_fraction is nan: it must be a number from 0 to 1",
        "backend is 'gpu': it must be one of auto, cuda, cpu",
        "there is no setting 'min_confidnce': did you mean 'min_confidence'?",
    ]


def test_live_settings_apply_whole_or_not_at_all(make_matcher):
    matcher = make_matcher()
    with pytest.raises(InputError, match="num_disparities cannot change"):
        matcher.configure(max_depth=0.5, num_disparities=32)
    assert len(matcher.match(*PLANE, CAMERA).points)
    matcher.configure(max_depth=0.5, keep_fraction=1)
    assert not len(matcher.match(*PLANE, CAMERA).points)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, PLANE[1]), "left image is NoneType"),
        ((PLANE[0], PLANE[1] / 255), "right image is float64"),
        ((np.stack([PLANE[0]] * 3), PLANE[1]), r"shape \(3, 60, 160\): .*3 or 4 channels"),
        ((PLANE[0], PLANE[1][1:]), "160x60 and the right 160x59"),
        ((np.zeros((0, 5), np.uint8),) * 2, "5x0, outside"),
        ((np.broadcast_to(np.uint8(0), (5000, 5000)),) * 2, "5000x5000, outside"),
        ((*PLANE, CAMERA._replace(baseline=50)), "baseline is 50 m"),
        ((*PLANE, None, ["depth"]), "pass the pair's Camera"),
        ((*PLANE, CAMERA, ["point"]), "did you mean 'points'"),
    ],
)
def test_bad_input_names_the_value(emulate, arguments, message):
    emulate()
    with pytest.raises(InputError, match=message):
        Matcher().match(*arguments)


def test_a_users_model_is_used(make_matcher, tmp_path):
    document = json.loads(to_json(load_model()))
    head = document["layers"][LAYERS[-1].decides.name]
    head["weights"] = np.zeros_like(head["weights"]).tolist()
    head["biases"] = [c.HEAD_ZERO << c.WEIGHT_SHIFT] * len(head["biases"])
    file = tmp_path / "model.json"
    file.write_text(json.dumps(document), "utf-8-sig")
    confidence = make_matcher(confidence_model=file).match(*PLANE).confidence
    logit = (c.HEAD_ZERO - c.EVEN_LEVEL) / c.LOGIT_STEPS
    assert np.median(confidence) == round(255 / (1 + np.exp(-logit)))


@pytest.mark.parametrize("old_format", [1, 2])
def test_an_old_model_names_the_command_that_migrates_it(old_format):
    name = f"model_format_{old_format}"
    file = pairs.ROOT / f"test/data/{name}.json"
    command = f"`stereo-conf fit --from {shlex.quote(str(file))} -o {name}_format_3.json`"
    with pytest.raises(InputError, match=re.escape(command)):
        Matcher(confidence_model=file)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 3', '"format": 4', "its format is 4"),
        ('"encode1"', '"encore"', "name 'encode1'"),
        ('"biases":[', '"biases":[0,', "a table of the shape"),
        ("],[", "e9],[", "whole numbers within 127"),
        ("}}\n", "", "Expecting"),
    ],
)
def test_a_broken_model_is_named(tmp_path, old, new, message):
    file = tmp_path / "model.json"
    file.write_text(BUILT_IN.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"model.json .*{message}"):
        Matcher(confidence_model=file)


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (200, 3), (56, 56)])
def test_tiny_frames_of_noise_are_refused(make_matcher, shape):
    result = make_matcher().match(*np.random.RandomState(0).randint(0, 256, (2, *shape), np.uint8))
    assert not result.usable and result.reason and result.disparity.shape == shape
