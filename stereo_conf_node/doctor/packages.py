"""The Python packages. Each is tried in a process of its own, as a broken one can kill it."""

import importlib.util
import platform
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Iterator, NamedTuple

from .. import __version__
from .finding import FAIL, OK, WARN, Finding

_VERSION = "import {0}; print(getattr({0}, '__version__', ''))"
# cv_bridge loads its compiled half only when it is used.
_BRIDGE = "import cv_bridge; cv_bridge.CvBridge().encoding_to_cvtype2('mono8')"
_BUILT_FOR_NUMPY_1 = ("_ARRAY_API", "numpy.core.multiarray", "NumPy 1.x")
_EVERYTHING = '".[cpu]"'


class _Trial(NamedTuple):
    status: int
    output: str
    errors: str

    @property
    def cause(self) -> str:
        if self.status < 0:
            return f"Python dies of {signal.Signals(-self.status).name}"
        return self.errors.strip().rpartition("\n")[-1]


def check_packages() -> Iterator[Finding]:
    facts = [f"stereo_conf_node {__version__}", platform.machine()]
    facts.append(f"Python {platform.python_version()}")
    problems = []
    for name, module in (("NumPy", "numpy"), ("OpenCV", "cv2"), ("PyYAML", "yaml")):
        trial = _try(_VERSION.format(module))
        if trial.status:
            problems.append(Finding(FAIL, name, f"cannot be imported: {trial.cause}", _fix(trial)))
        else:
            facts.append(f"{name} {trial.output}")
    yield Finding(OK, "system", ", ".join(facts))
    yield from problems

    if not problems and importlib.util.find_spec("cv_bridge"):
        trial = _try(_BRIDGE)
        if trial.status:
            fact = f"the node does without it, but its subscribers may not: {trial.cause}"
            yield Finding(WARN, "cv_bridge", fact, _fix(trial))


def pip_install(requirements: str) -> str:
    """The command, after a venv where the system refuses pip, as Ubuntu 24.04 does."""
    command = f"pip install {requirements}"
    is_managed = Path(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED").exists()
    if is_managed and sys.prefix == sys.base_prefix:
        return f"python3 -m venv --system-site-packages .venv && . .venv/bin/activate && {command}"
    return command


def safe_numpy() -> str:
    """The newest NumPy that the system's OpenCV, SciPy and cv_bridge all accept."""
    return '"numpy<1.25"' if sys.version_info < (3, 12) else '"numpy<2"'


def _fix(trial: _Trial) -> str:
    if trial.status == -signal.SIGILL:
        return "export OPENBLAS_CORETYPE=ARMV8: NumPy 1.19.5 misreads a Jetson's processor"
    if any(words in trial.errors for words in _BUILT_FOR_NUMPY_1):
        return f"it was built for NumPy 1, and NumPy 2 is installed: {pip_install(safe_numpy())}"
    return f"with ROS, run rosdep; without, in a clone: {pip_install(_EVERYTHING)}"


def _try(statement: str) -> _Trial:
    run = subprocess.run(
        [sys.executable, "-c", statement], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    output, errors = (stream.decode(errors="replace") for stream in (run.stdout, run.stderr))
    return _Trial(run.returncode, output.strip(), errors)
