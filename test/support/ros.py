"""The real node in another process, with a listener on each of its topics."""

import itertools
from collections import defaultdict

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.duration import Duration
from rclpy.parameter import Parameter

from stereo_conf_node import Camera
from stereo_conf_node.demo.rig import Rig, header_at
from stereo_conf_node.demo.streaming import points_of
from stereo_conf_node.stream.pairing import stamp_of

from . import pairs

CAMERA = Camera(200.0, 200.0, 159.5, 59.5, 0.05)
PLANE = pairs.noisy(pairs.shifted(120, 320, 10))  # one metre away
PATIENCE = 60  # seconds: only a failing test waits so long
_numbers = itertools.count(1)


def depth_of(cloud):
    return np.median(points_of(cloud)["z"])


class Bench(Rig):
    def __init__(self, log, topics=("points2",), qos=10):
        super().__init__(f"/test{next(_numbers)}", qos)
        self.log, self.heard, self.statuses, self.stamp = log, defaultdict(dict), [], 10**9
        self.calibration = None  # the size and camera of the last pair
        for topic in topics:
            self.listen(topic, lambda m, t=topic: self.heard[t].update({stamp_of(m): m}), 50)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_status, 50)

    def _on_status(self, message):
        self.status_stamp = stamp_of(message)
        self.statuses += [s for s in message.status if s.name.startswith(f"{self.namespace}/")]

    def send(self, pair, camera, stamp):
        """Under DDS's defaults large images can overwrite a calibration, so a change goes ahead."""
        changed = self.calibration not in (None, (pair[0].shape, camera))
        if changed and pair[0].size > PLANE[0].size:
            infos, _ = self.messages.inputs(header_at(stamp), pair, camera)
            for publisher, info in zip(self.infos, infos):
                publisher.publish(info)
            assert all(one.wait_for_all_acked(Duration(seconds=PATIENCE)) for one in self.infos)
        self.calibration = pair[0].shape, camera
        super().send(pair, camera, stamp)

    def next_stamp(self):
        self.stamp += 33_000_000
        return self.stamp

    def reply(self, stamp, topic="points2"):
        assert self.spin(PATIENCE, lambda: stamp in self.heard[topic]), self.log.read_text()
        return self.heard[topic][stamp]

    def exchange(self, pair=PLANE, camera=CAMERA):
        self.send(pair, camera, self.next_stamp())
        return self.reply(self.stamp)

    def status_with(self, text, meanwhile=lambda: None):
        def found():
            meanwhile()
            return [status for status in self.statuses if text in status.message]

        assert self.spin(PATIENCE, found), [status.message for status in self.statuses]
        return [status for status in self.statuses if text in status.message][-1]

    def set(self, name, value):
        change = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, "set_parameters", parameters=[change]).results[0]
