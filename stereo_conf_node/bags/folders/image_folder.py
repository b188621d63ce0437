"""A folder of images as the messages that a camera's driver would have sent."""

from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional, Tuple

import numpy as np

from ...errors import InputError
from ...formats.calibration_files import read_calibrations, read_chain
from ...formats.files import MAX_IMAGE_BYTES, decode_grey
from ...formats.small_files import read_small
from ...geometry.calibration import at_size, stereo_camera
from ...stream.pairing import SIDES
from ...stream.parameters import Options
from ..message_types import BagMessages, header, known_channel, serialised, with_stamp
from ..simulated import OPTICAL_FRAME
from ..source import Choice, Source
from ..storage.records import Channel, Record
from ..topics import INFO_TYPE, RAW_TYPE, StereoTopics, says_rectified
from .layout import Paths
from .sequence import FileSequence

_UNPAIRED_SHOWN = 5


class ImageFolder(Source):
    def __init__(self, cameras: Paths, options: Options, rate: Optional[float]) -> None:
        """The options must name the calibration files."""
        super().__init__()
        chain = read_chain(options.left_calibration)
        left, right = cameras
        is_swapped = chain and chain.is_swapped([left.name, right.name])
        self.cameras = (right, left) if is_swapped else cameras
        self.names = [camera.name for camera in self.cameras]  # they pick among more cameras
        files = options.left_calibration, options.right_calibration
        self._calibrations, self._baseline = read_calibrations(*files, self.names), options.baseline
        self.sequence = FileSequence(self.cameras, rate, round(options.sync_tolerance_ms * 1e6))

        has_lens = any(one.lens and not one.lens.ideal for one in self._calibrations)
        kind = "raw" if has_lens and not says_rectified(self.names[0]) else "rect"
        self._images = [known_channel(f"/{side}/image_{kind}", RAW_TYPE) for side in SIDES]
        self._infos = [known_channel(f"/{side}/camera_info", INFO_TYPE) for side in SIDES]
        self.channels = self._images + self._infos
        self.inputs = StereoTopics(*(channel.topic for channel in self.channels))
        self.topics = {channel.topic: channel.type_name for channel in self.channels}
        self.size = 2 * sum(map(len, self.sequence.sides))
        self.damage += self.sequence.missing
        self._note_unpaired()
        self._messages = BagMessages()
        self._infos_by_shape: Dict[Tuple[int, ...], List[Record]] = {}

    def _note_unpaired(self) -> None:
        files = self.sequence.unpaired()
        if files:
            shown = ", ".join(map(str, files[:_UNPAIRED_SHOWN]))
            more = ", ..." * (len(files) > _UNPAIRED_SHOWN)
            self.notes.append(f"{len(files)} files have no partner: {shown}{more}")

    def _records(self, is_wanted: Choice) -> Iterator[Record]:
        left, right = self.sequence.sides
        for stamp in sorted({*left, *right}):
            for side, files in enumerate(self.sequence.sides):
                if stamp in files:
                    records = self._file_records(files[stamp], side, stamp)
                    yield from (record for record in records if is_wanted(record.channel.topic))

    def _file_records(self, file: Path, side: int, stamp: int) -> Iterator[Record]:
        self._count(self._images[side].topic)
        try:
            pixels = decode_grey(read_small(file, MAX_IMAGE_BYTES), str(file))
        except InputError as problem:
            self.damage.append(str(problem))
            return
        if pixels.shape not in self._infos_by_shape:
            self._infos_by_shape[pixels.shape] = self._camera_infos(pixels)
        for info in self._infos_by_shape[pixels.shape][side : side + 1]:
            self._count(info.channel.topic)
            yield with_stamp(info._replace(time=stamp), stamp)
        image = self._messages.image(header(self._messages, stamp, OPTICAL_FRAME), pixels)
        yield _record(self._images[side], stamp, image)

    def _camera_infos(self, pixels: np.ndarray) -> List[Record]:
        """For other programs; the matching goes by the files. None for a size that they refuse."""
        both = at_size(*self._calibrations, pixels.shape)
        try:
            camera = stereo_camera(*both, pixels.shape, self._baseline)
        except InputError:
            return []
        unstamped = header(self._messages, 0, OPTICAL_FRAME)
        infos, _ = self._messages.inputs(unstamped, (pixels, pixels), camera)
        for info, lens in zip(infos, (one.lens for one in both)):
            if lens:
                info.k, info.r = lens.matrix.ravel(), np.array(lens.rotation)
                info.d = np.array(lens.distortion)
                info.k[1], info.distortion_model = lens.skew, lens.model
        return [_record(channel, 0, info) for channel, info in zip(self._infos, infos)]


def _record(channel: Channel, time: int, message: Any) -> Record:
    return Record(channel, time, b"".join(serialised(message)))
