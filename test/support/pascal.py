"""Builds the kernels for the TX2 without a GPU. `.ci/toolchain` installs what this needs."""

import contextlib
import functools
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, ContextManager, Dict, NamedTuple
from unittest import mock

import numpy as np

from stereo_conf_node import Matcher
from stereo_conf_node.backends.cuda import device
from stereo_conf_node.backends.cuda.device import NVRTC_OPTIONS
from stereo_conf_node.backends.cuda.graph import Launch
from stereo_conf_node.backends.cuda.interop import GpuImage

TOOLCHAIN = Path(os.environ.get("STEREO_CONF_TOOLCHAIN", Path.home() / ".cache/stereo_conf_node"))
OLD_NVRTC = TOOLCHAIN / "cuda" / "lib" / "libnvrtc.so.10.2"


class Kernel(NamedTuple):
    registers: int
    shared_bytes: int
    local_bytes: int  # stack and spills


class Plan:
    """Takes the GPU's place for one frame, to note the source and each kernel's block size."""

    name = "plan"
    multiprocessors = 2

    def __init__(self, num_disparities: int) -> None:
        self.threads: Dict[str, int] = {}
        with mock.patch.object(device, "CupyDevice", lambda: self):
            matcher = Matcher(backend="cuda", num_disparities=num_disparities)
        matcher.warm_up()
        with matcher.engine.frame((8, 8)) as geometry:
            matcher.engine.load(geometry, *2 * [GpuImage(0, (8, 8), (8, 1), np.uint8, None)])

    def compile(self, modules: Any) -> None:
        self.sources = tuple(modules)

    def launch(self, launch: Launch) -> None:
        self.threads[launch.kernel] = int(np.prod(launch.block))

    def capture(self, nodes: Any) -> Any:
        return lambda: [self.launch(node.launch) for node in nodes]

    def working(self, task: str) -> ContextManager[None]:
        return contextlib.nullcontext()

    def pinned(self, size: int) -> np.ndarray:
        return np.zeros(size, np.uint8)

    def download(self, buffer: Any, shape: Any, dtype: Any) -> np.ndarray:
        return np.zeros(shape, dtype)

    def ignore(self, *arguments: Any) -> None:
        pass

    allocate = borrow = upload = wait = ignore


def wheel_file(pattern: str) -> Path:
    """A file from one of NVIDIA's wheels."""
    folders = importlib.util.find_spec("nvidia").submodule_search_locations
    return next(file for folder in folders for file in Path(folder).glob(pattern))


@functools.lru_cache(maxsize=None)
def nvrtc(library: Path, source: str, architecture: str) -> bytes:
    """PTX, compiled with the options that CuPy uses."""
    # NVRTC finds its own parts only through the library path, so it needs a process of its own.
    script, options = Path(__file__).with_name("nvrtc.py"), (*NVRTC_OPTIONS, "-ftz=true")
    return subprocess.check_output(
        [sys.executable, script, library, *options, f"-arch={architecture}"],
        input=source.encode(),
        env={**os.environ, "LD_LIBRARY_PATH": str(library.parent)},
    )


@functools.lru_cache(maxsize=None)
def build_for_tx2(source: str) -> Dict[str, Kernel]:
    # On x86, NVRTC 10.2 refuses compute_62. The PTX for compute_61 assembles for sm_62.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels.ptx").write_bytes(nvrtc(OLD_NVRTC, source, "compute_61"))
        command = [wheel_file("cuda_nvcc/bin/ptxas"), "-arch=sm_62", "-v", "kernels.ptx"]
        report = subprocess.check_output(command, cwd=folder, stderr=subprocess.STDOUT, text=True)

    def number(pattern: str, text: str) -> int:
        return sum(map(int, re.findall(pattern, text)))

    sections = re.split(r"Compiling entry function '(\w+)'", report)[1:]
    return {
        name: Kernel(
            number(r"Used (\d+) registers", text),
            number(r"(\d+) bytes smem", text),
            number(r"(\d+) bytes (?:stack|spill)", text),
        )
        for name, text in zip(sections[::2], sections[1::2])
    }
