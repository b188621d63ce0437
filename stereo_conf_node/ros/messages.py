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
        plain = {n: v.tolist() if isinstance(v, np.ndarray) else v for n, v in fields.items()}
        message = message_class(type_name)()
        for name, value in plain.items():
            # With field checks off, the setter of a byte array would copy it.
            setattr(message, "_data" if name == "data" else name, value)
        return message

    def data(self, topic: str, size: int) -> Any:
        """rclpy checks any other type byte by byte, and fresh memory costs page faults."""
        data = self._data.setdefault(topic, array.array("B"))
        if len(data) < size:
            data.frombytes(bytes(size - len(data)))
        del data[size:]
        return data
