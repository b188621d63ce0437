"""What a bad neighbour costs a best-effort subscriber of the map's cloud.

Each case runs in network and mount namespaces of its own, with a loopback and nothing else. That
needs `unshare`, `ip` and `tc`, and a kernel that lets users make namespaces.
"""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Dict, Iterator, List, Sequence

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray

from stereo_conf_node import Matcher
from stereo_conf_node.demo.rig import Rig
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.ros.transport import distribution, large_message_settings, profile_variable
from stereo_conf_node.simulation import Sensor, wall
from stereo_conf_node.stream.pairing import stamp_of

SMALL_OUTPUT = "map_points"
CASES = ("none", "frozen", "crashed", "slow link", "small /dev/shm")
PRIVATE = ["unshare", "--map-root-user", "--net", "--mount"]
# A viewer or a recorder of the full cloud.
NEIGHBOUR = """
import rclpy, sensor_msgs.msg
rclpy.init()
node = rclpy.create_node("neighbour")
node.create_subscription(sensor_msgs.msg.PointCloud2, "points2", lambda _: None, 5, raw=True)
rclpy.spin(node)
"""
# As on another host. FASTDDS_BUILTIN_TRANSPORTS would do, but Fast DDS 2.9 ignores it.
UDP_ONLY = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor><transport_id>udp</transport_id><type>UDPv4</type></transport_descriptor>
  </transport_descriptors>
  <participant profile_name="remote" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>udp</transport_id></userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>"""


def isolate(case: str) -> None:
    size = "64m" if case == "small /dev/shm" else "512m"
    subprocess.check_call(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", "/dev/shm"])
    subprocess.check_call(["ip", "link", "set", "lo", "up", "multicast", "on"])
    subprocess.check_call(["ip", "route", "add", "224.0.0.0/4", "dev", "lo"])
    if case == "slow link":
        shape = ["tbf", "rate", "100mbit", "burst", "128kb", "latency", "50ms"]
        subprocess.check_call(["tc", "qdisc", "add", "dev", "lo", "root", *shape])
    # The node is to use the profile for a network, and this one has no way out.
    for name in list(os.environ):
        if name.startswith(("ROS_LOCALHOST", "ROS_AUTOMATIC_DISCOVERY", "FASTRTPS_", "FASTDDS_")):
            del os.environ[name]
    os.environ["RMW_IMPLEMENTATION"] = "rmw_fastrtps_cpp"  # the cases are its faults


@contextlib.contextmanager
def neighbour(case: str, environment: Dict[str, str]) -> Iterator[subprocess.Popen]:
    profile = Path("/dev/shm/remote.xml")
    profile.write_text(UDP_ONLY)
    remote = (
        {profile_variable(distribution(environment)): str(profile)} if case == "slow link" else {}
    )
    with subprocess.Popen([sys.executable, "-c", NEIGHBOUR], env={**environment, **remote}) as run:
        yield run
        run.kill()


def measure(case: str, seconds: float, rate: int) -> Dict[str, Any]:
    isolate(case)
    environment, sensor = dict(os.environ), Sensor()
    capture = sensor.capture(wall(1.0))
    latencies: List[float] = []
    messages: List[str] = []
    os.environ.update(large_message_settings())
    rclpy.init(args=[])

    def on_status(array: DiagnosticArray) -> None:
        messages.extend(s.message for s in array.status if s.name == "/stereo_conf_node")

    def stream(count: int) -> None:
        rig.check_alive()
        rig.stream([(capture.left, capture.right)], sensor.camera, rate, count)

    with contextlib.ExitStack() as stack:
        if case == "small /dev/shm":
            first = stack.enter_context(Rig("/first"))
            first.launch({"backend": "cpu"}, env=environment, stderr=subprocess.DEVNULL)
            first.wait_for_node()
        rig = stack.enter_context(Rig())
        rig.listen(SMALL_OUTPUT, lambda m: latencies.append(time.time() - stamp_of(m) / 1e9))
        rig.node.create_subscription(DiagnosticArray, "/diagnostics", on_status, 10)
        rig.launch({"backend": "cpu"}, env=environment, stderr=subprocess.DEVNULL)
        rig.wait_for_node()
        viewer = stack.enter_context(neighbour(case, environment))
        while not rig.node.count_subscribers("points2"):
            stream(1)
        stream(rate)
        rig.spin(0.2)

        del latencies[:], messages[:]
        if case in ("frozen", "crashed"):
            viewer.send_signal(signal.SIGSTOP if case == "frozen" else signal.SIGKILL)
        count = round(rate * seconds)
        stream(count)
        rig.spin(1.5, lambda: len(latencies) >= count)
    return {
        "delivered_%": 100 * len(latencies) / count,
        "latency_ms": 1000 * float(np.median(latencies or [np.nan])),
        "worst_ms": 1000 * max(latencies or [np.nan]),
        "diagnostics": messages,
    }


def run_privately(case: str, seconds: float, rate: int) -> Dict[str, Any]:
    command = [*PRIVATE, sys.executable, __file__, case, "--inside"]
    command += ["--seconds", str(seconds), "--rate", str(rate)]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def report(cases: Sequence[str], seconds: float, rate: int) -> None:
    Matcher(backend="cpu").warm_up()
    table = {case: run_privately(case, seconds, rate) for case in cases}
    said = {case: row.pop("diagnostics") for case, row in table.items()}
    print(as_text(table))
    for case, messages in said.items():
        by_state = {message.split(":")[0]: message for message in messages}
        print(f"\n{case}:", *by_state.values(), sep="\n  ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=f"of {', '.join(CASES)}")
    parser.add_argument("--seconds", type=float, default=25)
    parser.add_argument("--rate", type=int, default=30, help="in Hz")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        print(json.dumps(measure(options.cases[0], options.seconds, options.rate)))
    else:
        report(options.cases, options.seconds, options.rate)


if __name__ == "__main__":
    main()
