import contextlib
import struct
import sys

import cv2
import numpy as np
import PIL
import pytest
from support.messages import image, stamped

from stereo_conf_node import InputError
from stereo_conf_node.formats.files import decode_grey
from stereo_conf_node.stream.decoding import decode_pair

RECENT_PILLOW = pytest.mark.skipif(
    PIL.__version__.startswith("8."), reason="the last Pillow for Python 3.6 refuses this format"
)
RANDOM = np.random.RandomState
GREY = RANDOM(0).randint(0, 256, (6, 8), np.uint8)


def encoded(grey, encoding, bits):
    pixels = grey.astype(np.uint16) << bits - 8 if "16" in encoding else grey
    other = np.full_like(pixels, 77)
    if encoding in ("yuv422", "uyvy", "UYVY"):
        return np.dstack([other, pixels])
    if encoding in ("yuv422_yuy2", "yuyv", "YUY2"):
        return np.dstack([pixels, other])
    if encoding[:3] in ("rgb", "bgr"):
        return np.dstack([pixels] * 3 + [other] * ("a" in encoding))
    if encoding[-3:] in ("UC3", "UC4"):
        return np.dstack([pixels] * int(encoding[-1]))
    return pixels


@pytest.mark.parametrize(
    "encoding",
    [
        *("mono8", "8UC1", "mono16", "16UC1", "rgb8", "bgr8", "rgba8", "bgra8", "rgb16"),
        *("yuv422", "uyvy", "yuv422_yuy2", "yuyv"),
        *("Mono8", "Y8", "Y16", "L8", "8UC3", "8UC4", "16UC3", "UYVY", "YUY2"),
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
        (dict(encoding="8UC2"), "the encoding '8UC2': publish"),
        (dict(encoding="h264"), "'h264', a video codec"),
        (dict(format="H.265", data=b"\0\0\0\1@"), "'H.265', a video codec"),
        (dict(format="16UC1; compressedDepth png", data=bytes(40)), "for depth"),
        (dict(format="jpeg", data=b""), "damaged"),
        (dict(format="sun", data=cv2.imencode(".ras", GREY)[1]), "use PNG"),
    ],
)
def test_bad_images_are_refused(changes, message):
    right = image(GREY, "mono8")
    vars(right).update(changes)
    with pytest.raises(InputError, match=message):
        decode_pair(image(GREY, "mono8"), right)


@pytest.mark.parametrize(("encoding", "step"), [("nv12", 8), ("NV21", 12), ("yuv420p", 8)])
def test_planar_yuv_gives_its_first_plane(encoding, step):
    message = image(GREY, encoding)
    message.data, message.step = message.data + bytes(24), step
    np.testing.assert_array_equal(decode_pair(message, message)[0], GREY)


@pytest.mark.parametrize(
    ("form", "encoding"),
    [
        ("bayer_grbg8; png compressed ", "bayer_grbg8"),
        ("bayer_bggr8; png compressed bayer_bggr8", "BayerBG8"),
        ("bayer_rggb8; png compressed mono8", "mono8"),
    ],
)
def test_a_compressed_mosaic_equals_the_raw_one(form, encoding):
    message = stamped(1, format=form, data=cv2.imencode(".png", GREY)[1].tobytes())
    np.testing.assert_array_equal(*decode_pair(message, image(GREY, encoding)))


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
def test_hot_pixels_do_not_darken_the_rest(bits):
    grey = RANDOM(bits).randint(0, 256, (120, 160), np.uint8)
    deep = grey.astype(np.uint16) << bits - 8
    deep[::50, ::50], grey[::50, ::50] = 65535, 255
    np.testing.assert_array_equal(decode_pair(*[image(deep, "mono16")] * 2), [grey, grey])


@pytest.mark.parametrize("offsets", [(1000, 1000), (22000, 22000), (65300, 65300), (7000, 9000)])
def test_texture_on_an_offset_keeps_every_level(offsets):
    texture = RANDOM(0).randint(0, 201, (120, 160)).astype(np.uint16)
    pair = [texture + offset for offset in offsets]
    pair[0][0, :2] = 0, 65535
    left, right = decode_pair(*(image(side, "mono16") for side in pair))
    assert left[0, :2].tolist() == [0, 255]
    np.testing.assert_array_equal([left[1:], right[1:]], [texture[1:] + 28] * 2)


def test_a_saturated_deep_frame_stays_saturated():
    white = image(np.full((6, 8), 4095, np.uint16), "mono16")
    assert np.min(decode_pair(white, white)) == 255


@pytest.mark.parametrize(
    ("suffix", "flags"),
    [
        *((suffix, []) for suffix in (".png", ".jpg", ".tiff", ".bmp", ".pgm", ".webp", ".jp2")),
        (".jpg", [cv2.IMWRITE_JPEG_PROGRESSIVE, 1]),
        (".webp", [cv2.IMWRITE_WEBP_QUALITY, 50]),
    ],
)
@pytest.mark.filterwarnings("ignore:Corrupt EXIF", "ignore:Truncated File")
def test_every_format_is_measured_before_it_is_decoded(monkeypatch, suffix, flags):
    small, large = (
        cv2.imencode(suffix, np.zeros((40, width), np.uint8), flags)[1].tobytes()
        for width in (50, 9000)
    )
    assert decode_grey(small, "it").shape == (40, 50)
    for length in range(min(len(small), 300)):
        with contextlib.suppress(InputError):  # a cut header is no crash
            decode_grey(small[:length], "it")
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(InputError, match="it is 9000x40, outside"):
        decode_grey(large, "it")


@RECENT_PILLOW
def test_a_big_tiff_is_measured():
    tags = (256, 14000), (257, 13000), (262, 1), (273, 8)
    big_tiff = struct.pack("<4sIQQ", b"II+\0", 8, 16, len(tags))
    big_tiff += b"".join(struct.pack("<HHQQ", tag, 16, 1, value) for tag, value in tags) + bytes(8)
    with pytest.raises(InputError, match="far outside the limit"):
        decode_grey(big_tiff, "it")


def test_headers_that_opencv_does_not_write():
    assert decode_grey(b"P5\n# 1 2\n30\n20\n255\n" + bytes(600), "it").shape == (20, 30)
    jpeg = cv2.imencode(".jpg", GREY)[1].tobytes()
    assert decode_grey(jpeg.replace(b"\xff\xc0", b"\0\0\xff\xff\xc0", 1), "it").shape == (6, 8)


@pytest.mark.parametrize(
    "suffix", [".png", ".tiff", ".jp2", pytest.param(".pnm", marks=RECENT_PILLOW)]
)
@pytest.mark.parametrize("channels", [1, 3])
def test_deep_files_keep_their_depth(suffix, channels):
    content = cv2.imencode(suffix, np.full((40, 50, channels), 4000, np.uint16))[1].tobytes()
    assert decode_grey(content, "it")[0, 0] == 4000


def test_only_compressed_images_need_pillow(monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    decode_pair(*[image(GREY, "mono8")] * 2)
    message = stamped(1, format="png", data=cv2.imencode(".png", GREY)[1].tobytes())
    with pytest.raises(InputError, match="pip install Pillow"):
        decode_pair(message, message)
