"""rclpy's message classes, for the code that the bag tool shares."""

import functools
import importlib
from typing import Any

import numpy as np

from ..stream.messages import Messages


@functools.lru_cache(maxsize=None)
def message_class(type_name: str) -> Any:
    package, _, name = type_name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


class RosMessages(Messages):
    def make(self, type_name: str, **fields: Any) -> Any:
        message = message_class(type_name)()
        for name, value in fields.items():
            if name == "data":
                # The public setter copies it, or checks each byte. Publishing takes any buffer.
                message._data = value.data
            else:
                setattr(message, name, value.tolist() if isinstance(value, np.ndarray) else value)
        return message


def data_size(message: Any) -> int:
    """The bytes of its pixels or points."""
    holder = getattr(message, "image", message)  # a DisparityImage holds an Image
    return len(getattr(holder, "data", ()))
