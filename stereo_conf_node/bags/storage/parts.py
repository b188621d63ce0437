"""The files that make up a recording, in order."""

import contextlib
import re
import tempfile
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional, Sequence

import zstandard

from ...errors import InputError
from .mcap_reader import McapReader
from .records import Report
from .ros1_reader import Ros1Reader
from .sqlite_reader import SqliteReader

_ROS2_READERS = {".mcap": McapReader, ".db3": SqliteReader}
_READERS = {**_ROS2_READERS, ".bag": Ros1Reader, ".active": Ros1Reader}
_PACKED = ".zstd"
_STEP = 1 << 17  # bytes to unpack at a time: zstd's largest block


class Part:
    """One file. A compressed one is unpacked only while it is open, to spare the disk."""

    def __init__(self, path: Path, report: Report) -> None:
        self.path, self.is_packed = path, path.suffix == _PACKED
        self._report = lambda problem: report(f"{path.name} {problem}")
        self._reader_type = _READERS.get(_unpacked_name(path).suffix)
        self._reader: Any = None

    @contextlib.contextmanager
    def open(self) -> Iterator[Any]:
        """An object with `channels`, `counts` and `records()`."""
        if not self._reader_type:
            raise InputError(f"cannot read {self.path}: give a bag's folder, .mcap, .db3 or .bag")
        if self.is_packed:
            with tempfile.NamedTemporaryFile() as file:
                self._unpack(file)
                yield self._reader_type(Path(file.name), self._report)
        else:
            self._reader = self._reader or self._reader_type(self.path, self._report)
            yield self._reader

    def _unpack(self, target: Any) -> None:
        with self.path.open("rb") as packed:
            try:
                zstandard.ZstdDecompressor().copy_stream(packed, target, write_size=_STEP)
                target.flush()
            except zstandard.ZstdError:
                self._report("cannot be decompressed to its end")
            except OSError as error:
                raise InputError(
                    f"cannot unpack {self.path} into {tempfile.gettempdir()} ({error.strerror}): "
                    "set TMPDIR to a folder with more room"
                ) from error


def find_parts(folder: Path, listed: Optional[Sequence[str]], report: Report) -> List[Part]:
    """The files that the metadata lists and any later ones of theirs; without it, all."""
    found: Dict[Path, Path] = {}
    # Where both exist, the recorder died while it compressed: the plain file is the whole one.
    for file in sorted(folder.iterdir(), key=lambda file: file.suffix != _PACKED):
        if _unpacked_name(file).suffix in _ROS2_READERS and not file.name.startswith("._"):
            found[_unpacked_name(file)] = file
    names = sorted(found, key=_numbers)
    if listed is not None:
        wanted = [_unpacked_name(folder / name) for name in listed]
        for name in wanted:
            if name not in found:
                report(f"{name.name} is missing")
        if found.keys() & wanted:  # or else they were all renamed
            series = {_series(name) for name in wanted}
            later = [name for name in names if name not in wanted and _series(name) in series]
            names = [name for name in wanted if name in found] + later
    return [Part(found[name], report) for name in names]


def _unpacked_name(file: Path) -> Path:
    return file.with_suffix("") if file.suffix == _PACKED else file


def _numbers(file: Path) -> Any:
    return [int(number) for number in re.findall(r"\d+", file.stem)], file.name


def _series(file: Path) -> str:
    return re.sub(r"_\d+$", "_", file.stem) + file.suffix
