"""Writes the simulated camera's drive as a bag, with the poses in TF."""

import math
from typing import Any, Iterable, Sequence, Tuple

from ..camera import Camera
from ..simulation import Frame, Pose
from ..stream.pairing import SIDES
from .message_types import BagMessages, header
from .storage.metadata import LATCHED
from .writing import OutputBag

START = 1_700_000_000 * 10**9
OPTICAL_FRAME = "camera_optical_frame"


def write_drive(
    out: OutputBag, drive: Iterable[Tuple[Pose, Frame]], camera: Camera, rate: float
) -> int:
    """Gives the number of frames. The camera keeps the first pose's height and pitch."""
    count = 0
    for pose, frame in drive:
        time = START + round(count * 1e9 / rate)
        if count == 0:
            _write_mounting(out, pose, time)
        _write_frame(out, pose, frame, camera, time)
        count += 1
    return count


def _write_mounting(out: OutputBag, pose: Pose, time: int) -> None:
    tilt = (0, math.sin(pose.pitch / 2), 0, math.cos(pose.pitch / 2))
    links = [
        ("base_link", "camera_link", (0, 0, -pose.position[1]), tilt),
        ("camera_link", OPTICAL_FRAME, (0, 0, 0), (-0.5, 0.5, -0.5, 0.5)),
    ]
    out.write("/tf_static", time, _transforms(out.messages, time, links), LATCHED)


def _write_frame(out: OutputBag, pose: Pose, frame: Frame, camera: Camera, time: int) -> None:
    # The simulator's world has x right and z ahead; ROS has x ahead and y left.
    x, _, z = pose.position
    turn = (0, 0, -math.sin(pose.yaw / 2), math.cos(pose.yaw / 2))
    out.write(
        "/tf", time, _transforms(out.messages, time, [("odom", "base_link", (z, -x, 0), turn)])
    )
    infos, images = out.messages.inputs(
        header(out.messages, time, OPTICAL_FRAME), (frame.left, frame.right), camera
    )
    for side, info, image in zip(SIDES, infos, images):
        out.write(f"/{side}/camera_info", time, info)
        out.write(f"/{side}/image_rect", time, image)


def _transforms(
    messages: BagMessages, time: int, links: Sequence[Tuple[str, str, Any, Any]]
) -> Any:
    def geometry(name: str, **fields: Any) -> Any:
        return messages.make(f"geometry_msgs/msg/{name}", **fields)

    stamped = [
        geometry(
            "TransformStamped",
            header=header(messages, time, parent),
            child_frame_id=child,
            transform=geometry(
                "Transform",
                translation=geometry("Vector3", **dict(zip("xyz", offset))),
                rotation=geometry("Quaternion", **dict(zip("xyzw", quaternion))),
            ),
        )
        for parent, child, offset, quaternion in links
    ]
    return messages.make("tf2_msgs/msg/TFMessage", transforms=stamped)
