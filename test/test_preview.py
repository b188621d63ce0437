import numpy as np
import pytest

from stereo_conf_node import Camera, Result
from stereo_conf_node.presentation.preview import preview
from stereo_conf_node.result import refused

CAMERA = Camera(200.0, 200.0, 200.0, 20.0, 0.05, cx_offset=3.0)
HEIGHT, WIDTH, BANNER = 40, 401, 28
LEFT = np.full((HEIGHT, WIDTH), 77, np.uint8)
BAR_ROW = 2 * (BANNER + HEIGHT) + 4


def picture_of(disparities, camera=CAMERA):
    """Each column has the next of the disparities, and the upper half is trusted."""
    disparity = np.tile(np.resize(np.float32(disparities), WIDTH), (HEIGHT, 1))
    trusted = np.indices(LEFT.shape)[0] < HEIGHT // 2
    result = Result(True, "", 1.0, 0.5, 0.9, disparity, np.full_like(LEFT, 255), trusted)
    return preview(LEFT, result, camera).astype(int)


@pytest.mark.parametrize(("metres", "place"), [(0.05, 0), (0.1, 0), (1, 0.5), (10, 1), (1e9, 1)])
def test_a_depth_has_the_legends_colour_whatever_else_is_in_view(metres, place):
    for other in (4.0, 200.0):
        picture = picture_of([10 / metres + CAMERA.cx_offset, other])
        in_legend = picture[BAR_ROW, WIDTH + int(place * (WIDTH - 1))]
        assert picture[BANNER, WIDTH] == pytest.approx(in_legend, abs=5) and in_legend.any()


def test_a_cars_camera_has_a_scale_of_its_own():
    picture = picture_of([10 + CAMERA.cx_offset], CAMERA._replace(baseline=0.5))  # 10 m away
    assert picture[BANNER, WIDTH] == pytest.approx(picture[BAR_ROW, WIDTH + WIDTH // 2], abs=5)


def test_without_a_camera_the_scale_is_in_pixels():
    picture = picture_of([16.0], None)
    assert picture[BANNER, WIDTH] == pytest.approx(picture[BAR_ROW, WIDTH + WIDTH // 2], abs=5)


def test_the_panels():
    picture, lower = picture_of([23.0, np.nan]), 2 * BANNER + HEIGHT
    assert (picture[BANNER, :WIDTH] == 77).all() and not picture[BANNER, WIDTH + 1].any()
    assert (picture[lower, 0] == picture[BAR_ROW, WIDTH - 1]).all()
    assert (picture[lower, WIDTH] == picture[BANNER, WIDTH]).all()
    assert not picture[lower + HEIGHT - 1, WIDTH:].any()
    assert picture[-16:, WIDTH:].any()  # the labels


def test_a_frame_that_was_never_matched():
    picture = preview(LEFT, refused("no calibration", LEFT.shape))
    assert picture.shape == picture_of([1]).shape and not picture[BANNER, WIDTH:].any()
