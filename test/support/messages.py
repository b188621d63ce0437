"""Plain objects with the fields of ROS messages, as the stream code reads only those."""

from types import SimpleNamespace

import numpy as np

from stereo_conf_node import Camera
from stereo_conf_node.geometry.calibration import from_message
from stereo_conf_node.stream.messages import Messages
from stereo_conf_node.stream.parameters import Options

from . import pairs

CAMERA = Camera(200.0, 200.0, 79.5, 39.5, 0.05, cx_offset=2.0)
PLANE = pairs.noisy(pairs.shifted(80, 160, 12))  # one metre away
FRAME = 33_000_000


class PlainMessages(Messages):
    def make(self, type_name, **fields):
        return SimpleNamespace(**fields)


def header(stamp):
    sec, nanosec = divmod(stamp, 10**9)
    return SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id="optical")


def stamped(stamp, **fields):
    return SimpleNamespace(header=header(stamp), **fields)


def image(pixels, encoding, padding=0, big_endian=False):
    ordered = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.pad(ordered.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    height, width = pixels.shape[:2]
    layout = dict(height=height, width=width, step=rows.shape[1], is_bigendian=big_endian)
    return stamped(1, encoding=encoding, data=rows.tobytes(), **layout)


def put(mailbox, stamp, pair=PLANE, camera=CAMERA, with_infos=True, options=Options(), skew=0):
    """What the node does with a camera's frame."""
    infos, images = PlainMessages().inputs(header(stamp), pair, camera)
    images[1].header = header(stamp + skew)
    for side, (info, picture) in enumerate(zip(infos, images)):
        mailbox.put_image(side, picture, options)
        if with_infos:
            mailbox.put_calibration(side, stamp, from_message(info))
