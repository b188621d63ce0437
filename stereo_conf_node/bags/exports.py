"""Pictures, clouds and a video of a bag's frames."""

from pathlib import Path
from typing import Any, Optional, Set

import cv2

from ..errors import InputError
from ..formats.files import write_image, write_ply
from ..presentation.preview import preview
from ..stream.pairing import stamp_of
from ..stream.processor import Frame
from .writing import refuse_existing

_VIDEO_RATE = 30
_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}


class Exports:
    def __init__(
        self, pictures: Optional[Path], clouds: Optional[Path], video: Optional[Path]
    ) -> None:
        for path in filter(None, (pictures, clouds, video)):
            refuse_existing(path)
        if video and video.suffix.lower() not in _CODECS:
            raise InputError(f"the video is {video}: end its name in {' or '.join(_CODECS)}")
        self._pictures, self._clouds, self._video = pictures, clouds, video
        self._encoder: Any = None
        self._count = 0
        self.outputs: Set[str] = {"points"} if clouds else set()
        if pictures or video:
            self.outputs |= {"disparity", "confidence", "trusted"}

    def add(self, frame: Frame) -> None:
        if frame.left is None or not frame.camera:
            return
        self._count += 1
        name = f"{self._count:06d}_{stamp_of(frame)}"  # stamps repeat in a bag that loops
        if self._clouds:
            write_ply(_with_folder(self._clouds / f"{name}.ply"), frame.result.points)
        if self._pictures or self._video:
            picture = preview(frame.left, frame.result, frame.camera)
        if self._pictures:
            write_image(_with_folder(self._pictures / f"{name}.png"), picture)
        if self._video:
            if not self._encoder:
                self._start_video(self._video, picture.shape[1], picture.shape[0])
            self._encoder.write(cv2.resize(picture, self._size))

    def close(self) -> None:
        if self._encoder:
            self._encoder.release()

    def _start_video(self, path: Path, width: int, height: int) -> None:
        codec, self._size = cv2.VideoWriter.fourcc(*_CODECS[path.suffix.lower()]), (width, height)
        self._encoder = cv2.VideoWriter(
            str(_with_folder(path).resolve()), codec, _VIDEO_RATE, self._size
        )
        if not self._encoder.isOpened():
            raise InputError(f"OpenCV cannot write {path}: try the other of {', '.join(_CODECS)}")


def _with_folder(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file
