"""Checks of an installation. Each finding says what is so and, if that is bad, what to do."""

from pathlib import Path
from typing import Iterator

from .finding import FAIL, Finding
from .jetson import check_jetson, is_jetson
from .packages import check_packages
from .ros import check_ros


def examine() -> Iterator[Finding]:
    """Until the packages are known to work, nothing here may import NumPy or OpenCV."""
    packages = list(check_packages())
    yield from packages
    yield from check_ros()
    yield from check_jetson(Path("/"))
    if not any(finding.verdict == FAIL for finding in packages):
        from .matcher import check_matcher

        yield from check_matcher(on_jetson=is_jetson(Path("/")))
