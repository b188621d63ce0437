"""What a Jetson runs must work without Numba and the offline tools."""

import json
import subprocess
import sys

from support.pairs import ROOT

SCRIPT = """
import sys
sys.modules.update(dict.fromkeys("numba tqdm scipy matplotlib rosbags yaml PIL".split()))
sys.path.append("test")
from support.emulator import EmulatedDevice
from stereo_conf_node.backends.cuda import device
device.CupyDevice = EmulatedDevice
import stereo_conf_node.cli.doctor, stereo_conf_node.cli.match, stereo_conf_node.cli.node
import stereo_conf_node.bags.topics, stereo_conf_node.stream.health
sys.exit(stereo_conf_node.cli.main("bench --width 128 --height 40 --frames 1 --json".split()))
"""


def test_bench_needs_only_the_robots_packages(emulate):
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=str(ROOT))
    report = json.loads(output.decode())
    assert report["backend"] == "CUDA (emulator)" and len(report["frame"]) == 4
