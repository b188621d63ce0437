"""cuda/device.py on real CuPy. The faults need the simulated TX2, which can inject them."""

import ctypes
import gc
import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pytest
from support import pairs

from stereo_conf_node import BackendError, Camera, Matcher
from stereo_conf_node.backends.cuda import device

CAMERA = Camera(200.0, 200.0, 79.5, 29.5, 0.05)
PLANE = pairs.noisy(pairs.shifted(60, 160, 10))
INVALID_VALUE, OUT_OF_MEMORY, LAUNCH_FAILED = 1, 2, 719
BENCH = [sys.executable, "-m", "stereo_conf_node", "bench", "--backend", "cuda", "--frames", "1"]


@pytest.fixture
def driver():
    pytest.importorskip("cupy")
    library = ctypes.CDLL("libcuda.so.1")
    if not hasattr(library, "tx2_fail"):
        pytest.skip("only the simulated TX2 injects faults")
    return library


def bench(width=64, **environment):
    return subprocess.run(
        [*BENCH, "--width", str(width), "--height", "32"],
        env=dict(os.environ, **environment),
        cwd=str(pairs.ROOT),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        universal_newlines=True,
    )


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("call", "passes", "code", "message"),
    [
        *(("cudaMalloc", n, OUT_OF_MEMORY, "160x60 pair, for lack of memory") for n in (0, 4, 12)),
        ("cudaHostAlloc", 0, OUT_OF_MEMORY, "for lack of memory"),
        # In turn the images, the rays, and the downloads.
        *(("cudaMemcpyAsync", n, INVALID_VALUE, "invalid argument") for n in range(5)),
        # While the graph is captured, and when it is launched.
        ("cudaStreamBeginCapture", 0, INVALID_VALUE, "invalid argument"),
        ("cuLaunchKernel", 3, INVALID_VALUE, "invalid argument"),
        ("cudaEventRecord", 2, INVALID_VALUE, "invalid argument"),
        ("cudaGraphInstantiate", 0, OUT_OF_MEMORY, "for lack of memory"),
        ("cudaGraphLaunch", 0, INVALID_VALUE, "invalid argument"),
        ("cudaEventSynchronize", 0, INVALID_VALUE, "invalid argument"),
    ],
)
def test_a_fault_is_explained_and_the_next_frame_is_right(driver, call, passes, code, message):
    expected = Matcher(backend="cuda").match(*PLANE, CAMERA).points
    matcher = Matcher(backend="cuda")
    if code != OUT_OF_MEMORY:  # leaves another camera's rays behind
        matcher.match(*PLANE, CAMERA._replace(cx=0.0))
    driver.tx2_fail(call.encode(), passes, code)
    with pytest.raises(BackendError, match=message):
        matcher.match(*PLANE, CAMERA)
    assert matcher.match(*PLANE, CAMERA).points.tobytes() == expected.tobytes()


@pytest.mark.gpu
def test_a_graph_with_branches_gives_the_same_bytes():
    results = []
    for multiprocessors in (2, 80):
        matcher = Matcher(backend="cuda")
        matcher.engine._device.multiprocessors = multiprocessors
        matcher.match(*pairs.shifted(60, 160, 20, seed=1), CAMERA)
        results.append(matcher.match(*PLANE, CAMERA))
    pairs.assert_same_result(*results)


@pytest.mark.gpu
@pytest.mark.parametrize("call", ["cudaFree", "cuModuleLoadData", "cudaMalloc"])
def test_no_memory_at_the_start_is_named(driver, call):
    done = bench(TX2_FAIL=f"{call}:0:{OUT_OF_MEMORY}")
    assert done.returncode == 1 and "for lack of memory: stop other programs" in done.stderr
    assert not any(word in done.stderr for word in ("Traceback", "toolkit", "needs an NVIDIA"))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("environment", "message"),
    [
        (dict(width=2000, TX2_MEMORY="2e6"), "matching a 2000x32 pair, for lack of memory"),
        (dict(TX2_FAIL=f"cuLaunchKernel:2:{LAUNCH_FAILED}"), "launch failure): restart"),
    ],
)
def test_bench_explains_a_fault_in_one_line(driver, environment, message):
    done = bench(**environment)
    lines = [line for line in done.stderr.splitlines() if not line.startswith("compiling")]
    assert done.returncode == 1 and message in lines[0]


@pytest.mark.gpu
def test_an_unwritable_cache_only_costs_time():
    done = bench(CUPY_CACHE_DIR="/dev/null/cache")
    assert done.returncode == 0 and "set CUPY_CACHE_DIR to a writable folder" in done.stderr


@pytest.mark.gpu
def test_kept_results_pin_little_and_a_dropped_matcher_nothing(driver, monkeypatch):
    def used():
        gc.collect()
        free, total = sys.modules["cupy"].cuda.runtime.memGetInfo()
        return total - free  # on a Tegra, pinned memory counts too

    monkeypatch.setattr(device, "caches_pinned_memory", lambda _: True)
    Matcher(backend="cuda")  # CuPy keeps the compiled module for good
    before, matcher = used(), Matcher(backend="cuda")
    scenes = [pairs.shifted(60, 160, disparity) for disparity in range(5, 17)]
    kept, totals = [], []
    for pair in scenes:
        kept.append(matcher.match(*pair, CAMERA).disparity[10:])
        totals.append(used())
    assert totals[0] < totals[2] == totals[-1]
    assert [np.nanmedian(view) for view in kept] == pytest.approx(range(5, 17), abs=0.1)
    del kept, matcher
    assert used() == before


@pytest.mark.gpu
def test_a_forked_child_is_told_to_spawn():
    def child():
        with pytest.raises(BackendError, match="'spawn'"):
            matcher.match(*PLANE)

    matcher = Matcher(backend="cuda")
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(30)
    assert process.exitcode == 0


@pytest.mark.parametrize(
    ("integrated", "major", "minor", "pinned"),
    [(1, 5, 3, False), (1, 6, 2, False), (1, 7, 2, True), (1, 8, 7, True), (0, 6, 1, True)],
)
def test_only_tegras_before_xavier_download_to_pageable_memory(integrated, major, minor, pinned):
    properties = dict(integrated=integrated, major=major, minor=minor)
    assert device.caches_pinned_memory(properties) == pinned


def test_a_failed_import_keeps_its_cause(tmp_path, monkeypatch):
    """CuPy puts the missing library after paragraphs of advice."""
    (tmp_path / "cupy.py").write_text(
        "cause = ImportError('libcuda.so.1: cannot open shared object file')\n"
        "raise ImportError('Advice. ' * 100 + f'Original error: {cause}') from cause\n"
    )
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    monkeypatch.syspath_prepend(str(tmp_path))
    with pytest.raises(BackendError, match=r"\(libcuda.so.1: cannot open .*--runtime nvidia"):
        Matcher(backend="cuda")
