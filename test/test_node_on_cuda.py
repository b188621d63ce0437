"""The real node with `backend:=cuda`, over DDS on loopback."""

import contextlib

import pytest
from support import pairs

pytest.importorskip("rclpy")
from support.ros import CAMERA, PLANE, Bench

from stereo_conf_node import Matcher
from stereo_conf_node.simulation import Sensor

pytestmark = pytest.mark.gpu


@pytest.fixture
def start(ros_environment, tmp_path):
    with contextlib.ExitStack() as stack:

        def start_on_cuda(**environment):
            node = stack.enter_context(Bench(tmp_path / "node.log"))
            log = stack.enter_context(node.log.open("a"))
            node.launch({"backend": "cuda"}, env={**ros_environment, **environment}, stderr=log)
            node.wait_for_node()
            assert node.spin(60, lambda: cloud_for(node, PLANE, CAMERA))
            return node

        yield start_on_cuda


def cloud_for(node, pair, camera):
    """With patience enough for a simulated GPU."""
    stamp = node.next_stamp()
    node.send(pair, camera, stamp)
    assert node.spin(120, lambda: stamp in node.heard["points2"]), node.log.read_text()
    return bytes(node.heard["points2"][stamp].data)


def test_a_plane_gives_the_cpus_cloud(start):
    node = start()
    expected = Matcher(backend="cpu").match(*PLANE, CAMERA).points
    assert len(expected) and cloud_for(node, PLANE, CAMERA) == expected.tobytes()
    assert "matching on CUDA" in node.log.read_text()


def test_real_captures_give_the_cpus_clouds(start):
    names = sorted(folder.name for folder in pairs.public("infrared").iterdir())
    node, camera, on_cpu = start(), Sensor().camera, Matcher(backend="cpu")
    for name in names:
        expected = on_cpu.match(*pairs.infrared(name), camera).points
        assert cloud_for(node, pairs.infrared(name), camera) == expected.tobytes()
        assert (len(expected) > 0.1 * 848 * 480) == (name != "kitchen_night_off")


def test_running_out_of_memory_ends_the_node_with_the_reason(start):
    import cupy

    if b"virtual" not in cupy.cuda.runtime.getDeviceProperties(0)["name"]:
        pytest.skip("only the simulated TX2 injects faults")
    node = start(TX2_MEMORY="1e7")
    node.send(pairs.shifted(480, 848, 10), Sensor().camera, 1)
    assert node.spin(60, lambda: node.process.poll() == 1)
    log = node.log.read_text()
    assert "848x480 pair, for lack of memory" in log and "Traceback" not in log
