import shutil

import pytest
from support.emulator import EmulatedDevice

from stereo_conf_node import Matcher
from stereo_conf_node.backends.cuda import device


@pytest.fixture
def emulate(monkeypatch):
    """Call it to put the emulator where the next CUDA matcher looks for a GPU."""
    if not shutil.which("g++"):
        pytest.skip("the kernel emulator needs g++")

    def install(seed=0):
        emulator = EmulatedDevice(seed)
        monkeypatch.setattr(device, "CupyDevice", lambda: emulator)
        return emulator

    return install


@pytest.fixture(params=["cpu", "emulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def make_matcher(request):
    """Makes matchers on each back end in turn. `seed` varies the threads and their order."""

    def make(seed=0, **settings):
        if request.param == "cpu":
            pytest.importorskip("numba")
            return Matcher(backend="cpu", threads=1 + seed % 3, **settings)
        if request.param == "emulator":
            request.getfixturevalue("emulate")(seed)
        return Matcher(backend="cuda", **settings)

    return make
