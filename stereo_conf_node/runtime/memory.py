"""Allocator settings for the long-running commands. The library leaves its host's alone."""

import ctypes

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3


def keep_freed_memory() -> None:
    """glibc would hand each frame's buffers back, and fault them in again a page at a time."""
    for option, megabytes in ((_TRIM_THRESHOLD, 256), (_TOP_PAD, 64), (_MMAP_THRESHOLD, 32)):
        ctypes.CDLL(None).mallopt(option, megabytes << 20)
