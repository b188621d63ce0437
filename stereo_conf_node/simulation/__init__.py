"""An active infrared stereo camera in rooms made of boxes, with exact ground truth."""

from .sensor import Frame, Sensor
from .world import DEMO_ROOM, Box, Kind, Pose, Room, furnished_room, tour, wall

__all__ = [
    "DEMO_ROOM",
    "Box",
    "Frame",
    "Kind",
    "Pose",
    "Room",
    "Sensor",
    "furnished_room",
    "tour",
    "wall",
]
