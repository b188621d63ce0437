"""Finds a pair's two folders, their images and their calibration files."""

import re
from pathlib import Path
from typing import Iterator, List, Optional, Tuple

from ...errors import InputError

Paths = Tuple[Path, Path]  # the left and the right one

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp", ".jp2"}
_DEPTH = 3  # KITTI's cameras lie that deep, in dataset/sequences/04
_SHOWN = 4
# What turns a left folder's name into the right one's.
_PARTNERS = {
    "left": "right",
    "Left": "Right",
    "LEFT": "RIGHT",
    "infra1": "infra2",
    r"(?<![a-zA-Z])l(?![a-zA-Z])": "r",
    r"(?<![a-zA-Z])L(?![a-zA-Z])": "R",
    r"((cam|camera|image)[_-]?0?)0$": r"\g<1>1",
    r"(image_0?)2$": r"\g<1>3",
}
# Beside the cameras' folders. The last two are where KITTI raw and TUM-VI have theirs.
_FILES_OF_BOTH = (
    *("calib.txt", "calib_cam_to_cam.txt", "*camchain*.yaml", "SN*.conf"),
    *("../calib_cam_to_cam.txt", "../dso/camchain.yaml"),
)


def find_cameras(root: Path, left: Optional[str] = None, right: Optional[str] = None) -> Paths:
    """`left` and `right` are the user's choices, as paths from `root`."""
    for flag, given in ("--left-image", left), ("--right-image", right):
        if given and not image_files(root / given):
            raise InputError(f"{flag} is {given}, and {root / given} is no folder of images")
    if left and right:
        if (root / left).samefile(root / right):
            raise InputError(f"--left-image and --right-image are the same folder, {left}")
        return _camera(root / left), _camera(root / right)

    pairs = [
        (one, other)
        for one, other in _nearest_pairs(root)
        if (not left or one == _camera(root / left))
        and (not right or other == _camera(root / right))
    ]
    pairs = [pair for pair in pairs if not _is_second_best(pair[0], pairs)] or pairs
    if not pairs:
        raise InputError(
            f"cannot read {root}: it holds neither a bag nor folders of left and right images. "
            "Call those left and right, or name them with --left-image and --right-image"
        )
    if len(pairs) > 1:
        names = [" and ".join(str(one.relative_to(root)) for one in pair) for pair in pairs]
        raise InputError(
            f"{root} holds {len(pairs)} stereo pairs ({'; '.join(names[:_SHOWN])}): give one "
            "sequence's folder, or name the two with --left-image and --right-image"
        )
    return pairs[0]


def image_files(camera: Path) -> List[Path]:
    """Hidden files are macOS's and editors'."""
    for folder in camera / "data", camera / "images", camera:
        files = folder.iterdir() if folder.is_dir() else ()
        found = [f for f in files if f.suffix.lower() in SUFFIXES and not f.name.startswith(".")]
        if found:
            return found
    return []


def find_calibration(cameras: Paths) -> Paths:
    left, right = cameras
    base = left.absolute().parent
    for pair in (
        (left / "sensor.yaml", right / "sensor.yaml"),
        (base / f"{left.name}.yaml", base / f"{right.name}.yaml"),
        (base / "left.yaml", base / "right.yaml"),
    ):
        if all(file.is_file() for file in pair):
            return pair
    for pattern in _FILES_OF_BOTH:
        files = sorted(file for file in base.glob(pattern) if not file.name.startswith("."))
        if len(files) > 1:
            raise InputError(
                f"{base} holds {len(files)} calibrations ({', '.join(f.name for f in files)}): "
                "choose with --left-calibration and --right-calibration"
            )
        if files:
            return files[0].resolve(), files[0].resolve()
    raise InputError(
        f"there is no calibration beside {left} and {right}: give --left-calibration and "
        "--right-calibration, or put left.yaml and right.yaml, a camchain or KITTI's file there"
    )


def _camera(folder: Path) -> Path:
    """The camera's own folder, whose name picks its calibration."""
    return folder.parent if folder.name in ("data", "images") else folder


def _nearest_pairs(root: Path) -> List[Paths]:
    level = [root]
    for _ in range(_DEPTH + 1):
        level = [inner for folder in level for inner in _folders_in(folder)]
        pairs = [
            (left, right)
            for left in level
            for right in _partners(left)
            if image_files(right) and image_files(left)
        ]
        if pairs:
            return pairs
    return []


def _folders_in(folder: Path) -> List[Path]:
    # `glob` passes over a folder that may not be read, such as a disk's lost+found.
    return sorted(one for one in folder.glob("[!._]*") if one.is_dir())


def _partners(left: Path) -> Iterator[Path]:
    for pattern, replacement in _PARTNERS.items():
        if re.search(pattern, left.name):
            yield left.with_name(re.sub(pattern, replacement, left.name))


def _is_second_best(left: Path, pairs: List[Paths]) -> bool:
    """Depth, TUM-VI's links to the same images, and KITTI's colour pair beside its grey one."""
    grey = left.with_name(re.sub(r"(image_0?)2$", r"\g<1>0", left.name))
    has_grey_twin = grey != left and any(grey in pair for pair in pairs)
    return has_grey_twin or left.parent.name == "dso" or bool(re.search("depth|disp", left.name))
