"""A Jetson's power mode and clocks."""

from pathlib import Path
from typing import Iterator, Optional

from .finding import Finding, warn_if


def is_jetson(root: Path) -> bool:
    return _gpu_clock_folder(root) is not None


def check_jetson(root: Path) -> Iterator[Finding]:
    folder = _gpu_clock_folder(root)
    if not folder:
        return
    lowest, highest, fastest = (
        max(map(int, (folder / name).read_text().split())) / 1e6
        for name in ("min_freq", "max_freq", "available_frequencies")
    )
    status = root / "var/lib/nvpmodel/status"
    mode = status.read_text().split()[0] if status.exists() else "mode unknown"
    fact = f"{mode}; the GPU may run at {highest:.0f} of {fastest:.0f} MHz"
    yield warn_if(highest < fastest, "power mode", fact, "choose MAXN: sudo nvpmodel -m 0")
    fact = f"the GPU's clock ranges from {lowest:.0f} to {highest:.0f} MHz"
    yield warn_if(lowest < highest, "clocks", fact, "sudo jetson_clocks")


def _gpu_clock_folder(root: Path) -> Optional[Path]:
    return next(root.glob("sys/class/devfreq/17000000.*"), None)
