"""Stereo depth that says which points to trust."""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any, List

from .errors import BackendError, InputError, StereoError

if TYPE_CHECKING:
    from .camera import Camera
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
__version__ = "0.2.0"

# These load on first use, so that `doctor` can start where NumPy or OpenCV is broken.
_MODULE_OF = {
    "Camera": "camera",
    "Lens": "geometry.calibration",
    "Lenses": "geometry.lenses",
    "Matcher": "matcher",
    "Result": "result",
}


class _Package(ModuleType):  # Python 3.6 has no module-level __getattr__
    def __getattr__(self, name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_MODULE_OF[name]}", __name__), name)

    def __dir__(self) -> List[str]:
        return [*super().__dir__(), *_MODULE_OF]


sys.modules[__name__].__class__ = _Package
