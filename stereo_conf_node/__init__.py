"""Stereo depth that says which points to trust."""

from .camera import Camera
from .errors import BackendError, InputError, StereoError
from .geometry.calibration import Lens
from .geometry.lenses import Lenses
from .matcher import Matcher
from .result import Result

__all__ = [
    "BackendError",
    "Camera",
    "InputError",
    "Lens",
    "Lenses",
    "Matcher",
    "Result",
    "StereoError",
]
__version__ = "0.1.0"
