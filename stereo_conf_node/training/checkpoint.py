"""A trainer's state on disk, as plain arrays, so that an interrupted run can go on."""

import hashlib
import io
import os
import zipfile
from pathlib import Path
from typing import Any, Dict

import numpy as np
import torch

from ..errors import InputError
from .trainer import Trainer

_DAMAGE = (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile)


class Checkpoint:
    """`ingredients` are all that decides the run's result: arrays, text and numbers, nested."""

    def __init__(self, output: Path, ingredients: Any) -> None:
        self.file = output.with_name(f"{output.name}.checkpoint.npz")
        self._fingerprint = _fingerprint(ingredients)
        self._saved = self._read() if self.file.exists() else None

    def restore(self, trainer: Trainer) -> None:
        if self._saved:
            trainer.done, state = int(self._saved["done"]), trainer.optimiser.state
            state.update({name: torch.tensor(self._saved[name]) for name in state})

    def save(self, trainer: Trainer) -> None:
        state = {name: tensor.numpy() for name, tensor in trainer.optimiser.state.items()}
        content = io.BytesIO()
        np.savez(content, fingerprint=self._fingerprint, done=trainer.done, **state)
        write_atomically(self.file, content.getvalue())

    def _read(self) -> Dict[str, np.ndarray]:
        try:
            saved = dict(np.load(io.BytesIO(self.file.read_bytes()), allow_pickle=False))
            fingerprint = str(saved["fingerprint"])
        except _DAMAGE as error:
            raise InputError(f"{self.file} is damaged: remove it to start again") from error
        if fingerprint != self._fingerprint:
            raise InputError(
                f"{self.file} belongs to a run with other scenes, flags or another version: repeat "
                "that command to resume it, name another file with -o, or remove it to start again"
            )
        return saved


def write_atomically(file: Path, content: bytes) -> None:
    partial = file.with_name(f"{file.name}.partial")
    with partial.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(file)


def _fingerprint(value: Any) -> str:
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, (list, tuple)):
        value = "".join(map(_fingerprint, value))
    content = value.tobytes() if isinstance(value, np.ndarray) else ascii(value).encode()
    return hashlib.sha256(content).hexdigest()
