"""What measuring, correcting and rectifying add to a steady 848x480 frame.

On the CPU these are one thread's times. With --cuda they are the kernels', by CUDA's events.
"""

import argparse
import statistics
import time
from typing import Any, Callable, Dict, List, Optional
from unittest import mock

from stereo_conf_node import Lens, Lenses, Matcher
from stereo_conf_node.backends.engine import Engine, Warp
from stereo_conf_node.geometry.misalignment import Misalignment
from stereo_conf_node.geometry.views import View, warp_for
from stereo_conf_node.presentation.text_table import as_text
from stereo_conf_node.simulation import Sensor, furnished_room

STAGES = ("resample", "confine", "probe")
SENSOR = Sensor()
PAIR = SENSOR.capture(furnished_room(1003))[:2]
LENS = Lens(520.0, 520.0, 420.0, 242.0, distortion=(-0.25, 0.06, 0.0, 0.0, 0.0))
WARPS = {
    "aligned": None,
    "corrected": warp_for(View(PAIR[0].shape), Misalignment(offset=0.5, roll=0.002)),
    "raw": warp_for(View(PAIR[0].shape, SENSOR.camera, Lenses(LENS, LENS)), Misalignment()),
}


def run_stages(engine: Engine, warp: Optional[Warp]) -> Dict[str, float]:
    """The milliseconds that this thread spent in each."""
    spent = dict.fromkeys(STAGES, 0.0)

    def timed(stage: Callable[..., Any], *arguments: Any) -> Any:
        started = time.thread_time()
        value = stage(*arguments)
        spent[stage.__name__] = 1000 * (time.thread_time() - started)
        return value

    with engine.frame(PAIR[0].shape) as geometry:
        images = engine.load(geometry, *PAIR)
        images = timed(engine.resample, images, warp) if warp else images
        grades = engine.grade(engine.search(images), None)
        timed(engine.probe, timed(engine.confine, grades, warp) if warp else grades)
        engine.wait()
    return spent


def on_cpu(warp: Optional[Warp]) -> Dict[str, float]:
    engine = Matcher(backend="cpu", threads=1).engine
    frames: List[Dict[str, float]] = [run_stages(engine, warp) for _ in range(100)]
    return {stage: statistics.median(frame[stage] for frame in frames) for stage in STAGES}


def on_cuda(warp: Optional[Warp]) -> Dict[str, float]:
    from gpu_speed import WatchedDevice, cupy, device

    gpu = WatchedDevice()
    with mock.patch.object(device, "CupyDevice", lambda: gpu):
        run_stages(Matcher(backend="cuda").engine, warp)
    times = {name: cupy.cuda.get_elapsed_time(*events) for name, *events in gpu.launches}
    return {stage: times.get(stage, 0.0) for stage in STAGES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuda", action="store_true")
    measure = on_cuda if parser.parse_args().cuda else on_cpu
    print(as_text({f"{name}, ms": measure(warp) for name, warp in WARPS.items()}))


if __name__ == "__main__":
    main()
