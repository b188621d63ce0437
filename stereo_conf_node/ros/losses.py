"""Finds where the transport loses outputs, which it does not tell a publisher."""

from pathlib import Path
from typing import Dict, List, Mapping

from . import shared_memory
from .transport import CYCLONE_PROFILE, PROFILE

SOCKET_BUFFER_BYTES = 16 << 20  # what the profiles ask for
_DATAGRAM_BYTES = 64 << 10  # a smaller message is not what fills a buffer
_MEGABYTE = 1e6


def receive_buffer_limit(proc: Path = Path("/proc")) -> int:
    """Bytes. An older kernel hides it from a container with a network of its own."""
    file = proc / "sys/net/core/rmem_max"
    return int(file.read_text()) if file.exists() else SOCKET_BUFFER_BYTES


class Losses:
    def __init__(self, middleware: str, segment_bytes: int, proc: Path = Path("/proc")) -> None:
        self._middleware, self._segment_bytes, self._proc = middleware, segment_bytes, proc
        self._udp_before = self._udp_counters()

    def too_large(self, topic: str, size: int) -> str:
        """Why a message of so many bytes cannot reach a best-effort subscriber, if it cannot."""
        start = f"{topic} is {size / _MEGABYTE:.1f} MB, and best-effort subscribers lose it"
        if self._segment_bytes:
            if size <= self._segment_bytes:
                return ""
            return (
                f"{start}: the shared-memory segment is {self._segment_bytes / _MEGABYTE:.1f} MB; "
                f"{self._segment_fix()}"
            )
        uses_udp = "fastrtps" in self._middleware or "cyclonedds" in self._middleware
        if not uses_udp or size <= _DATAGRAM_BYTES:
            return ""
        limit = receive_buffer_limit(self._proc)
        if size <= 2 * limit:  # the kernel doubles what it grants
            return ""
        return f"{start}: it goes by UDP, and net.core.rmem_max is {limit}; {self._receive_fix()}"

    def since_last_call(self, sizes: Mapping[str, int], frames: int) -> List[str]:
        """`sizes` holds the largest message of each topic in these frames."""
        before, now = self._udp_before, self._udp_counters()
        self._udp_before = now
        topic = max(sizes, key=sizes.__getitem__, default="")
        if not topic or sizes[topic] <= _DATAGRAM_BYTES:
            return []

        # The counters are the whole host's, so it takes a loss for every frame to count as ours.
        problems = []
        if now["SndbufErrors"] - before["SndbufErrors"] >= frames:
            problems.append(
                f"the network cannot carry {topic}, at {sizes[topic] / _MEGABYTE:.1f} MB a frame, "
                "to a subscriber on another host: view a smaller output there, raise cloud_step, "
                f"or on a fast link run `sysctl -w net.core.wmem_max={SOCKET_BUFFER_BYTES}`"
            )
        if not self._segment_bytes and now["RcvbufErrors"] - before["RcvbufErrors"] >= frames:
            problems.append(
                f"a receive buffer on this host overflows, so a subscriber loses {topic}: "
                f"{self._receive_fix()}"
            )
        return problems

    def _segment_fix(self) -> str:
        if shared_memory.free_bytes() < 3 * self._segment_bytes:
            return "/dev/shm is nearly full: use --ipc=host, or run `fastdds shm clean`"
        return f"copy segment_size from {PROFILE} into your Fast DDS profile"

    def _receive_fix(self) -> str:
        raise_limit = f"run `sysctl -w net.core.rmem_max={SOCKET_BUFFER_BYTES}`"
        if "cyclonedds" in self._middleware:
            return (
                f"{raise_limit} and start subscribers with "
                f"CYCLONEDDS_URI=file://{CYCLONE_PROFILE}, "
                "or set RMW_IMPLEMENTATION=rmw_fastrtps_cpp for all"
            )
        return (
            "the node has no shared memory: free /dev/shm (--ipc=host, `fastdds shm clean`) and "
            f"allow it in your Fast DDS profile, or {raise_limit}"
        )

    def _udp_counters(self) -> Dict[str, int]:
        counters = {"SndbufErrors": 0, "RcvbufErrors": 0}
        file = self._proc / "net/snmp"
        lines = file.read_text().splitlines() if file.exists() else []
        rows = [line.split()[1:] for line in lines if line.startswith("Udp:")]
        counters.update((name, int(count)) for name, count in zip(*rows))
        return counters
