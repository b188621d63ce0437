"""What fits the matcher into a robot: its image, a mask, a smaller size, and limits of range."""

import cv2
import numpy as np
import pytest
from support import cameras, pairs

from stereo_conf_node import Camera, InputError, Matcher

CAMERA = Camera(200.0, 200.0, 127.5, 47.5, 0.05)
PLANE = pairs.noisy(pairs.shifted(96, 256, 10))  # one metre away
BODY = np.s_[41:, 67:190]


def drawing():
    mask = np.full(PLANE[0].shape, 255, np.uint8)
    mask[BODY] = 0
    return mask


def saved(folder, image, name="mask.png"):
    pytest.importorskip("PIL")
    cv2.imwrite(str(folder / name), image)
    return folder / name


def test_each_point_has_the_grey_of_its_pixel(make_matcher):
    result = make_matcher().match(*PLANE, CAMERA)
    np.testing.assert_array_equal(result.left_image, PLANE[0])
    np.testing.assert_array_equal(result.points["intensity"], PLANE[0][result.trusted])
    rows, columns, _ = CAMERA.project(result.map_points)
    assert np.corrcoef(result.map_points["intensity"], PLANE[0][rows, columns])[0, 1] > 0.8


def test_the_left_image_of_a_raw_pair_is_rectified(make_matcher):
    lenses = cameras.lenses_for(CAMERA)
    raw = cameras.raw(PLANE, CAMERA, lenses)
    result = make_matcher().match(*raw, CAMERA, lenses=lenses)
    ours, as_it_came = (
        np.abs(image.astype(int) - PLANE[0])[result.trusted].mean()
        for image in (result.left_image, raw[0])
    )
    assert result.rectified and ours < as_it_came / 3


def test_a_mask_takes_out_its_black_and_nothing_else(make_matcher, tmp_path):
    plain = make_matcher().match(*PLANE, CAMERA)
    result = make_matcher(mask=saved(tmp_path, drawing())).match(*PLANE, CAMERA)
    assert plain.trusted[BODY].mean() > 0.9 and np.isnan(result.depth[BODY]).all()
    np.testing.assert_array_equal(result.trusted, plain.trusted & (drawing() > 0))
    assert len(result.points) == result.trusted.sum() and result.blind_ahead == 0
    rows, columns, _ = CAMERA.project(result.map_points)
    assert len(rows) > 100 and drawing()[rows, columns].all()


def on_a_transparent_layer(mask):
    return np.dstack([0 * mask] * 3 + [255 - mask])


@pytest.mark.parametrize(
    ("name", "convert"),
    [
        ("mask.jpg", lambda mask: mask),
        ("mask.bmp", lambda mask: cv2.merge(3 * [mask])),
        ("ones.png", lambda mask: mask // 255),
        ("deep.png", lambda mask: mask.astype(np.uint16) * 257),
        ("large.png", lambda mask: mask.repeat(3, axis=0).repeat(3, axis=1)),
        ("layer.png", on_a_transparent_layer),
        ("painted_over.png", lambda mask: np.minimum(mask, PLANE[0].clip(1))),
    ],
)
def test_a_mask_as_people_save_it(tmp_path, name, convert):
    pytest.importorskip("numba")
    clean, other = (
        Matcher(mask=file).match(*PLANE).trusted
        for file in (saved(tmp_path, drawing()), saved(tmp_path, convert(drawing()), name))
    )
    np.testing.assert_array_equal(other, clean)


def test_a_small_mask_covers_at_least_its_black(make_matcher, tmp_path):
    small = cv2.erode(drawing(), np.ones((5, 5), np.uint8))[1::4, 1::4]
    result = make_matcher(mask=saved(tmp_path, small)).match(*PLANE)
    assert not result.trusted[BODY].any() and result.trusted[:30, 20:].mean() > 0.9


def test_a_bad_mask_is_named(emulate, tmp_path):
    emulate()
    with pytest.raises(InputError, match=r"cannot read .*nowhere"):
        Matcher(mask=tmp_path / "nowhere")
    with pytest.raises(InputError, match="is all black"):
        Matcher(mask=saved(tmp_path, 0 * drawing()))
    with pytest.raises(InputError, match="is 96x256, which has another shape than the 256x96"):
        Matcher(mask=saved(tmp_path, drawing().T)).match(*PLANE)


def test_a_mask_does_not_hide_blindness_beside_it(tmp_path):
    pytest.importorskip("numba")
    pair = pairs.with_panel(pairs.shifted(160, 640, 10), np.full((60, 500), 90), 10, 70, 12)
    mask = np.full((160, 640), 255, np.uint8)
    mask[64:] = 0
    assert Matcher().match(*pair).blind_ahead < 0.5
    assert Matcher(mask=saved(tmp_path, mask)).match(*pair).blind_ahead > 0.9


@pytest.mark.parametrize(("limit", "infinity"), [("max_depth", np.inf), ("min_depth", -np.inf)])
def test_what_is_out_of_range_is_infinite_and_no_blindness(make_matcher, limit, infinity):
    plain = make_matcher().match(*PLANE, CAMERA)
    result = make_matcher(**{limit: 0.5 if infinity > 0 else 2}).match(*PLANE, CAMERA)
    assert result.blind_ahead == 0 and result.trusted_share == 0 and not len(result.map_points)
    np.testing.assert_array_equal(result.depth, np.where(plain.trusted, infinity, np.nan))


@pytest.mark.parametrize(("factor", "shape"), [(2, (131, 331)), (4, (200, 530))])
def test_downscale_gives_the_same_points_at_a_smaller_size(make_matcher, factor, shape):
    camera, shift = Camera(400.0, 400.0, 170.0, 60.0, 0.05, cx_offset=4.0), 24
    pair = [cv2.GaussianBlur(image, (0, 0), 1) for image in pairs.shifted(*shape, shift)]
    result = make_matcher(downscale=factor).match(*pairs.noisy(pair), camera)
    assert result.left_image.shape == result.depth.shape == tuple(-(-n // factor) for n in shape)
    assert np.nanmedian(result.disparity) == pytest.approx(shift / factor, abs=0.05)
    assert np.median(result.points["z"]) == pytest.approx(1, rel=0.01)
    assert result.camera == camera.downscaled(factor) and result.trusted_share > 0.7

    # Seen by the full-size camera, each point lies where its grey is.
    x, y = (result.points[axis] / result.points["z"] * 400 for axis in "xy")
    blurred = cv2.GaussianBlur(pair[0], (0, 0), factor / 2.2)
    sampling = dict(interpolation=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    greys = [cv2.remap(blurred, x + (170 + dx), y + 60, **sampling) for dx in (-0.5, 0, 0.5)]
    likeness = [np.corrcoef(result.points["intensity"], grey.ravel())[0, 1] for grey in greys]
    assert np.argmax(likeness) == 1


def test_downscale_rectifies_and_corrects_and_equals_the_cpu(make_matcher, tmp_path):
    pytest.importorskip("numba")
    camera = Camera(300.0, 300.0, 199.5, 99.5, 0.05)
    smooth = [cv2.GaussianBlur(image, (0, 0), 1) for image in pairs.shifted(200, 400, 15)]
    lenses, mask = cameras.lenses_for(camera), np.full((200, 400), 255, np.uint8)
    raw, mask[151:, 99:301] = cameras.raw(cameras.knocked(smooth, 2.0), camera, lenses), 0
    settings = dict(downscale=2, min_disparity=-3, mask=saved(tmp_path, mask))
    result = make_matcher(**settings).match(*raw, camera, lenses=lenses)
    assert result.rectified and result.row_error == pytest.approx(1, abs=0.2)
    assert np.median(result.points["z"]) == pytest.approx(1, rel=0.01)
    expected = Matcher(backend="cpu", **settings).match(*raw, camera, lenses=lenses)
    pairs.assert_same_result(result, expected)


@pytest.mark.parametrize("value", [3, 0, "2", True, np.ones(2)])
def test_downscale_is_one_of_three(value):
    with pytest.raises(InputError, match="must be one of 1, 2, 4"):
        Matcher(downscale=value)
