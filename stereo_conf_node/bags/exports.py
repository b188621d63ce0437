"""Pictures, clouds and a video of a bag's frames, written on a thread of their own."""

import contextlib
import os
import statistics
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Deque, List, Optional, Set

import cv2
import numpy as np

from ..errors import InputError
from ..formats.files import write_image, write_ply
from ..stream.messages import PREVIEW_OUTPUTS
from ..stream.pairing import stamp_of
from ..stream.processor import Frame
from .writing import WriteError, refuse_existing

_USUAL_RATE, _SLOWEST, _FASTEST = 30.0, 0.1, 1000.0  # frames a second
_TIMED_FRAMES = 6  # a video's rate is fixed before its first frame, so these wait to show it
_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
_BACKLOG = 4  # frames


class Exports:
    """Use it in a `with` block."""

    def __init__(
        self, pictures: Optional[Path], clouds: Optional[Path], video: Optional[Path]
    ) -> None:
        for path in filter(None, (pictures, clouds, video)):
            refuse_existing(path)
        self._pictures, self._clouds = pictures, clouds
        self._video = _Video(video) if video else None
        self._thread = ThreadPoolExecutor(1, "export")
        self._jobs: Deque[Future] = deque()
        self._count = 0
        self.outputs: Set[str] = {"points"} if clouds else set()
        if pictures or video:
            self.outputs |= PREVIEW_OUTPUTS

    def __enter__(self) -> "Exports":
        return self

    def __exit__(self, failure: Any, *_: Any) -> None:
        self._thread.shutdown()
        if self._video:
            self._video.close()
        if not failure:
            for job in self._jobs:
                job.result()
            if self._video:
                self._video.check()

    def add(self, frame: Frame) -> None:
        if self.outputs and frame.left is not None and frame.camera:
            self._count += 1
            name = f"{self._count:06d}_{stamp_of(frame)}"  # stamps repeat in a bag that loops
            self._jobs.append(self._thread.submit(self._write, name, frame))
        while len(self._jobs) > _BACKLOG:
            self._jobs.popleft().result()

    def _write(self, name: str, frame: Frame) -> None:
        if self._pictures or self._video:
            picture = frame.picture()
        try:
            if self._clouds:
                write_ply(_with_folder(self._clouds / f"{name}.ply"), frame.result.points)
            if self._pictures:
                write_image(_with_folder(self._pictures / f"{name}.png"), picture)
        except OSError as error:
            raise WriteError(
                f"cannot write the files of frame {name} ({error.strerror}): check the folder, "
                "and free some space"
            ) from error
        if self._video:
            self._video.add(picture, stamp_of(frame))


class _Video:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in _CODECS:
            raise InputError(f"the video is {path}: end its name in {' or '.join(_CODECS)}")
        self._path, self._count = path, 0
        self._encoder: Any = None
        self._waiting: List[np.ndarray] = []
        self._stamps: List[int] = []
        # `check` tells of a failure in one line, where these would in one a frame.
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        with contextlib.suppress(AttributeError):  # older OpenCVs lack it
            cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)

    def add(self, picture: np.ndarray, stamp: int) -> None:
        self._waiting.append(picture)
        if len(self._stamps) < _TIMED_FRAMES:
            self._stamps.append(stamp)
        else:
            self._write_waiting()

    def close(self) -> None:
        try:
            self._write_waiting()
        finally:
            if self._encoder:
                self._encoder.release()

    def _write_waiting(self) -> None:
        while self._waiting:
            picture = self._waiting.pop(0)
            if not self._encoder:
                height, width, _ = picture.shape
                codec, self._size = _CODECS[self._path.suffix.lower()], (width, height)
                file = str(_with_folder(self._path).resolve())
                self._encoder = cv2.VideoWriter(
                    file, cv2.VideoWriter.fourcc(*codec), self._rate(), self._size
                )
            if not self._encoder.isOpened():
                raise WriteError(
                    f"OpenCV cannot write {self._path}: check the folder, or try the other of "
                    + ", ".join(_CODECS)
                )
            self._encoder.write(cv2.resize(picture, self._size))
            self._count += 1

    def _rate(self) -> float:
        periods = [b - a for a, b in zip(self._stamps, self._stamps[1:]) if b > a]
        rate = 1e9 / statistics.median(periods) if periods else _USUAL_RATE
        return float(f"{min(max(rate, _SLOWEST), _FASTEST):.4g}")  # MPEG-4 refuses more digits

    def check(self) -> None:
        """OpenCV tells of no failed write, so the last frame is read back."""
        if not self._count:
            raise WriteError(f"{self._path} was not written, as no pair could be matched")
        video = cv2.VideoCapture(str(self._path.resolve()))
        counted = video.get(cv2.CAP_PROP_FRAME_COUNT) == self._count
        if not (counted and video.set(cv2.CAP_PROP_POS_FRAMES, self._count - 1) and video.grab()):
            raise WriteError(f"{self._path} could not be written to its end: free some space")


def _with_folder(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file
