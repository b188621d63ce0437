"""Every field of every output, from a result that is made by hand."""

import numpy as np
import pytest
from support.messages import PlainMessages, header

from stereo_conf_node import Camera, Result
from stereo_conf_node.backends.engine import POINT
from stereo_conf_node.settings import Settings
from stereo_conf_node.stream.messages import OFFLINE_TOPICS, outputs_for
from stereo_conf_node.stream.processor import Frame

HEADER = header(5)
CAMERA = Camera(200.0, 210.0, 19.5, 1.0, 0.05, cx_offset=2.0)
SHAPE = (3, 40)
RAMP = np.arange(120, dtype=np.uint8).reshape(SHAPE)
WITH_HOLES = np.where(RAMP % 2, RAMP, np.nan).astype(np.float32)
POINTS = np.zeros(2, POINT)
POINTS["z"], POINTS["confidence"] = (1.5, 2.5), (230, 250)
RESULT = Result(True, "", 1.0, 1.0, 0.9)._replace(
    parallax=WITH_HOLES, confidence=RAMP, points=POINTS, depth=WITH_HOLES / 4, certified=RAMP > 9
)


def fields(message):
    """As plain values all the way down."""
    if isinstance(message, np.ndarray):
        return message.tobytes() if message.dtype == np.uint8 else message.tolist()
    if isinstance(message, list):
        return list(map(fields, message))
    if hasattr(message, "__dict__") and message is not HEADER:
        return {name: fields(value) for name, value in vars(message).items()}
    return message


def output(topic, **settings):
    frame = Frame(HEADER, RESULT._replace(camera=CAMERA), RAMP, SHAPE)
    ((name, message),) = PlainMessages().outputs(frame, [topic], Settings(**settings))
    assert name == topic
    return fields(message)


def image(encoding, step, pixels):
    layout = dict(height=3, width=40, is_bigendian=0, step=step)
    return dict(layout, header=HEADER, encoding=encoding, data=pixels.tobytes())


def region(x_offset, width, height):
    return dict(x_offset=x_offset, y_offset=0, width=width, height=height, do_rectify=False)


def test_the_images():
    assert output("confidence") == image("mono8", 40, RAMP)
    assert output("depth/image") == image("32FC1", 160, WITH_HOLES / 4)
    assert output("certified") == image("mono8", 40, np.where(RAMP > 9, 255, 0).astype("u1"))


def test_the_cloud():
    layout = [("x", 0, 7), ("y", 4, 7), ("z", 8, 7), ("confidence", 12, 2), ("intensity", 13, 2)]
    assert output("points2") == dict(
        header=HEADER,
        height=1,
        width=2,
        fields=[dict(name=n, offset=at, datatype=kind, count=1) for n, at, kind in layout],
        is_bigendian=False,
        point_step=16,
        row_step=32,
        data=POINTS.tobytes(),
        is_dense=True,
    )


def test_the_depth_images_camera_info():
    assert output("depth/camera_info") == dict(
        header=HEADER,
        height=3,
        width=40,
        distortion_model="plumb_bob",
        d=[0] * 5,
        k=[200, 0, 19.5, 0, 210, 1, 0, 0, 1],
        r=[1, 0, 0, 0, 1, 0, 0, 0, 1],
        p=[200, 0, 19.5, 0, 0, 210, 1, 0, 0, 0, 1, 0],
        binning_x=0,
        binning_y=0,
        roi=region(0, 0, 0),
    )


def test_the_disparity():
    search = dict(min_disparity=10, num_disparities=16)
    assert output("disparity", **search) == dict(
        header=HEADER,
        image=image("32FC1", 160, WITH_HOLES),
        f=200,
        t=0.05,
        valid_window=region(8, 32, 3),
        min_disparity=8,
        max_disparity=Settings(**search).max_disparity - 2,
        delta_d=1 / 256,
    )


@pytest.mark.parametrize(("lowest", "start", "width"), [(0, 0, 40), (100, 40, 0), (-999, 0, 0)])
def test_the_valid_window_stays_inside_the_image(lowest, start, width):
    assert output("disparity", min_disparity=lowest)["valid_window"] == region(start, width, 3)


@pytest.mark.parametrize("topic", ["points2", "depth/image", "disparity", "confidence"])
def test_a_message_holds_the_results_own_memory(topic):
    frame = Frame(HEADER, RESULT._replace(camera=CAMERA), RAMP, SHAPE)
    ((_, message),) = PlainMessages().outputs(frame, [topic], Settings())
    array = getattr(RESULT, OFFLINE_TOPICS[topic].output)
    assert np.shares_memory(getattr(message, "image", message).data, array)


def test_only_what_is_subscribed_is_built():
    assert outputs_for(["depth/camera_info"]) == set()
    assert outputs_for(["points2", "depth/image"]) == {"points", "depth"}
    assert outputs_for(OFFLINE_TOPICS) <= set(Result._fields)
