import contextlib
import os
import shutil

import pytest
from support.emulator import EmulatedDevice
from support.pairs import ROOT

from stereo_conf_node import Matcher
from stereo_conf_node.backends.cuda import device
from stereo_conf_node.cli import main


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


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs `stereo-conf` in an empty folder, and gives its error or else all that it printed."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        captured = capsys.readouterr()
        return captured.err.splitlines()[-1] if status == 1 else captured.out + captured.err

    return command


@pytest.fixture(scope="session")
def ros_environment():
    """This process keeps the DDS defaults, as a user's subscriber would."""
    rclpy = pytest.importorskip("rclpy")
    pytest.importorskip("numba")
    from stereo_conf_node.demo.rig import start_private_ros

    Matcher(backend="cpu").warm_up()  # once, for all the nodes
    environment = start_private_ros(large_messages=False)
    path = os.pathsep.join([str(ROOT), environment.get("PYTHONPATH", "")])
    yield dict(environment, ROS_PYTHON_CHECK_FIELDS="1", PYTHONPATH=path)
    rclpy.shutdown()


@pytest.fixture
def start_node(ros_environment, tmp_path):
    from support.ros import Bench

    with contextlib.ExitStack() as stack:

        def start(parameters=(), arguments=(), wait=True, **options):
            bench = stack.enter_context(Bench(tmp_path / "node.log", **options))
            log = stack.enter_context(bench.log.open("a"))
            bench.launch(
                dict(parameters, backend="cpu"), arguments, env=ros_environment, stderr=log
            )
            if wait:
                bench.wait_for_node()
            return bench

        yield start
