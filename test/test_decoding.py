import struct

import cv2
import numpy as np
import pytest
from support.messages import image, stamped

from stereo_conf_node import InputError
from stereo_conf_node.stream.decoding import decode_pair

RANDOM = np.random.RandomState
GREY = RANDOM(0).randint(0, 256, (6, 8), np.uint8)


def encoded(grey, encoding, bits):
    pixels = grey.astype(np.uint16) << bits - 8 if "16" in encoding else grey
    other = np.full_like(pixels, 77)
    if encoding in ("yuv422", "uyvy"):
        return np.dstack([other, pixels])
    if encoding in ("yuv422_yuy2", "yuyv"):
        return np.dstack([pixels, other])
    if encoding[:3] in ("rgb", "bgr"):
        return np.dstack([pixels] * 3 + [other] * ("a" in encoding))
    return pixels


@pytest.mark.parametrize(
    "encoding",
    [
        *("mono8", "8UC1", "mono16", "16UC1", "rgb8", "bgr8", "rgba8", "bgra8", "rgb16"),
        *("yuv422", "uyvy", "yuv422_yuy2", "yuyv"),
    ],
)
def test_any_layout_gives_the_same_grey(encoding):
    for seed in range(25):
        random = RANDOM(seed)
        left = random.randint(0, 256, (random.randint(1, 9), 2 * random.randint(1, 9)), np.uint8)
        left[0, 0], bits = 255, random.choice([8, 10, 12, 16])
        right = left // 8  # a dark partner must be scaled alike
        messages = [
            image(
                encoded(grey, encoding, int(bits)), encoding, random.randint(4), random.rand() < 0.5
            )
            for grey in (left, right)
        ]
        np.testing.assert_array_equal(decode_pair(*messages), [left, right])


@pytest.mark.parametrize(
    "encoding", ["rgb8", "bgr8", "bayer_rggb8", "bayer_bggr8", "bayer_gbrg8", "bayer_grbg8"]
)
def test_red_gets_reds_weight(encoding):
    order = encoding.replace("bayer_", "")[:-1]
    red = np.array([200 * (colour == "r") for colour in order], np.uint8)
    pixels = np.tile(red.reshape(2, 2), (4, 4)) if "bayer" in encoding else np.tile(red, (8, 8, 1))
    assert np.abs(decode_pair(*[image(pixels, encoding)] * 2)[0] - 0.299 * 200).max() <= 1


def test_compressed():
    message = stamped(1, format="png", data=cv2.imencode(".png", GREY)[1].tobytes())
    np.testing.assert_array_equal(decode_pair(message, message)[1], GREY)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(data=bytes(47)), "has 47 bytes and a step of 8, too few for 8x6 mono8"),
        (dict(step=7), "a step of 7"),
        (dict(encoding="32FC1"), "the encoding '32FC1'"),
        (dict(width=4), "the left image is 8x6 and the right 4x6"),
        (dict(width=60000, height=60000), "60000x60000, outside"),
        (dict(height=0), "8x0, outside"),
        (dict(format="jpeg", data=b""), "damaged"),
        (dict(format="png", data=b"\x89PNG" + bytes(12) + struct.pack(">II", 9000, 20)), "9000x20"),
        (dict(format="jpeg", data=cv2.imencode(".jpg", np.zeros((8, 9000), "u1"))[1]), "9000x8"),
    ],
)
def test_bad_images_are_refused(changes, message):
    right = image(GREY, "mono8")
    vars(right).update(changes)
    with pytest.raises(InputError, match=message):
        decode_pair(image(GREY, "mono8"), right)
