"""rclpy's message classes, for the code that the bag tool shares."""

import array
import functools
import importlib
from typing import Any, Dict

import numpy as np

from ..stream.messages import Messages


@functools.lru_cache(maxsize=None)
def message_class(type_name: str) -> Any:
    package, _, name = type_name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


class RosMessages(Messages):
    def __init__(self) -> None:
        self._data: Dict[str, Any] = {}

    def make(self, type_name: str, **fields: Any) -> Any:
        message = message_class(type_name)()
        for name, value in fields.items():
            if name == "data":
                message._data = value  # with field checks off, the public setter would copy it
            else:
                setattr(message, name, value.tolist() if isinstance(value, np.ndarray) else value)
        return message

    def size(self, topic: str) -> int:
        """The bytes of data in the topic's last message."""
        return len(self._data.get(topic, ()))

    def data(self, topic: str, size: int) -> Any:
        """rclpy checks any other type byte by byte, and fresh memory costs page faults."""
        data = self._data.setdefault(topic, array.array("B"))
        if len(data) < size:
            data.frombytes(bytes(size - len(data)))
        del data[size:]
        return data
