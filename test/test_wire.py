"""Our reading of the camera's bytes against rclpy's writing of them."""

import struct

import pytest

pytest.importorskip("rclpy")
from rclpy.serialization import serialize_message
from support.ros import CAMERA, PLANE

from stereo_conf_node import InputError
from stereo_conf_node.demo.rig import header_at
from stereo_conf_node.geometry.calibration import from_message
from stereo_conf_node.ros.messages import RosMessages
from stereo_conf_node.ros.wire import read_calibration, read_image

STAMP = 1_700_000_000_123_456_789


@pytest.mark.parametrize("frame_id", ["", "a", "ab", "abc", "kamera_größe"])
@pytest.mark.parametrize("encoding", ["8UC1", "mono8", "mono16", "bgra16a"])
def test_every_field_at_every_alignment(frame_id, encoding):
    header = header_at(STAMP)
    header.frame_id = frame_id
    (_, info), (image, _) = RosMessages().inputs(header, PLANE, CAMERA)
    image.encoding, image.is_bigendian = encoding, 1
    read = read_image(serialize_message(image))
    assert read._asdict() == {name: getattr(image, name) for name in read._fields}
    assert read_calibration(serialize_message(info)) == (STAMP, from_message(info))


def test_a_big_endian_sender_and_a_message_cut_short():
    sent = struct.pack(">4xiII4sIII6sBxII2s", 5, 7, 2, b"c", 1, 2, 6, b"mono8", 0, 2, 2, b"xy")
    image = read_image(sent)
    assert (image.header.stamp.nanosec, image.width, bytes(image.data)) == (7, 2, b"xy")
    for length in range(len(sent)):
        with pytest.raises(InputError, match="cut short"):
            read_image(sent[:length])


def test_an_output_is_not_copied_into_its_message():
    pixels = PLANE[0].copy()
    message = RosMessages().image(header_at(1), pixels)
    pixels[:] = 7
    assert set(read_image(serialize_message(message)).data) == {7}
