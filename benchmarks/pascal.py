"""Builds the kernels for the TX2 without a GPU. `.ci/toolchain` installs what this needs."""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Tuple

import numpy as np

from stereo_conf_node import Camera
from stereo_conf_node.backends.cuda.device import NVRTC_OPTIONS, kernel_names
from stereo_conf_node.backends.cuda.engine import CudaEngine
from stereo_conf_node.backends.cuda.source import WANT_BITS
from stereo_conf_node.matcher import program_for
from stereo_conf_node.selection import NOTHING, projection_for
from stereo_conf_node.settings import Settings

TOOLCHAIN = Path(os.environ.get("STEREO_CONF_TOOLCHAIN", Path.home() / ".cache/stereo_conf_node"))
OLD_NVRTC = TOOLCHAIN / "cuda" / "lib" / "libnvrtc.so.10.2"


class Kernel(NamedTuple):
    registers: int
    shared_bytes: int
    local_bytes: int  # stack and spills
    sass: str


class Plan:
    """Takes the GPU's place for one frame, to note what the host code asks of it."""

    name = "plan"

    def __init__(self, height: int, width: int, num_disparities: int) -> None:
        self.launches: Dict[str, Tuple[int, int]] = {}  # blocks, and threads in each
        self.buffers: Dict[str, List[str]] = {}
        engine = CudaEngine(program_for(Settings(num_disparities=num_disparities)), self)
        engine.load(*np.zeros((2, height, width), np.uint8))
        engine.search()
        engine.grade()
        engine.emit(NOTHING, projection_for(Camera(1, 1, 0, 0, 1), (height, width)), set(WANT_BITS))

    def compile(self, source: str) -> Dict[str, Any]:
        self.source = source
        return {
            name: lambda *launch, n=name: self._note(n, *launch) for name in kernel_names(source)
        }

    def _note(self, name: str, grid: Any, block: Any, arguments: Any) -> None:
        self.launches[name] = int(np.prod(grid)), int(np.prod(block))
        self.buffers[name] = [argument for argument in arguments if isinstance(argument, str)]

    def allocate(self, sizes: Dict[str, int]) -> Dict[str, str]:
        self.sizes = sizes
        return {name: name for name in sizes}

    def download(self, _: Any, shape: Any, dtype: Any) -> np.ndarray:
        return np.zeros(shape, dtype)

    staging = staticmethod(np.zeros)
    upload = wait = staticmethod(lambda *_: None)


def wheel_file(pattern: str) -> Path:
    """A file from one of NVIDIA's wheels."""
    folders = importlib.util.find_spec("nvidia").submodule_search_locations
    return next(file for folder in folders for file in Path(folder).glob(pattern))


def nvrtc(library: Path, source: str, architecture: str) -> bytes:
    """PTX, compiled with the options that CuPy uses."""
    # NVRTC finds its own parts only through the library path, so it needs a process of its own.
    script, options = Path(__file__).with_name("nvrtc.py"), (*NVRTC_OPTIONS, "-ftz=true")
    return subprocess.check_output(
        [sys.executable, script, library, *options, f"-arch={architecture}"],
        input=source.encode(),
        env={**os.environ, "LD_LIBRARY_PATH": str(library.parent)},
    )


def build_for_tx2(source: str) -> Dict[str, Kernel]:
    # On x86, NVRTC 10.2 refuses compute_62. The PTX for compute_61 assembles for sm_62.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels.ptx").write_bytes(nvrtc(OLD_NVRTC, source, "compute_61"))

        def run(*command: Any) -> str:
            return subprocess.check_output(command, cwd=folder, stderr=subprocess.STDOUT, text=True)

        report = run(wheel_file("cuda_nvcc/bin/ptxas"), "-arch=sm_62", "-v", "kernels.ptx")
        listing = run(TOOLCHAIN / "tools" / "bin" / "nvdisasm", "-c", "elf.o")

    def number(pattern: str, text: str) -> int:
        return sum(map(int, re.findall(pattern, text)))

    sass = dict(zip(*[iter(re.split(r"\n\.text\.(\w+):", listing)[1:])] * 2))
    sections = re.split(r"Compiling entry function '(\w+)'", report)[1:]
    return {
        name: Kernel(
            number(r"Used (\d+) registers", text),
            number(r"(\d+) bytes smem", text),
            number(r"(\d+) bytes (?:stack|spill)", text),
            sass[name],
        )
        for name, text in zip(sections[::2], sections[1::2])
    }
