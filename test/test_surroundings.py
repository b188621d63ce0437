"""The library in a process that forks, runs short of memory, or has a damaged or no cache."""

import multiprocessing
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from support import pairs

from stereo_conf_node import Matcher

pytest.importorskip("numba")
PLANE = pairs.noisy(pairs.shifted(120, 160, 10))
ONE_KERNEL = """
import numpy as np
from stereo_conf_node.backends.cpu.quantile import _find_cut
print(_find_cut(np.ones(4096, np.int32), 0xC000))
print(sum(_find_cut.stats.cache_hits.values()))
"""
SHORT_OF_MEMORY = """
import resource, numpy as np
from stereo_conf_node import BackendError, Matcher
from support import pairs
matcher, small = Matcher(backend="cpu", threads=1), pairs.shifted(60, 160, 10)
before, large = matcher.match(*small).disparity.tobytes(), np.zeros((4096, 4096), np.uint8)
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + (60 << 20), -1))
try:
    matcher.match(large, large)
except BackendError as error:
    print(error, matcher.match(*small).disparity.tobytes() == before)
"""


def python(script, **environment):
    path = os.pathsep.join([str(pairs.ROOT), str(pairs.ROOT / "test")])
    environment = dict(os.environ, PYTHONPATH=path, **environment)
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_matcher_works_after_fork_even_in_the_middle_of_a_frame():
    def child():
        np.testing.assert_array_equal(matcher.match(*PLANE).disparity, expected)

    def keep_matching():
        while not done.is_set():
            matcher.match(*PLANE)

    matcher, done = Matcher(backend="cpu", threads=2), threading.Event()
    expected = matcher.match(*PLANE).disparity
    busy = threading.Thread(target=keep_matching)
    busy.start()
    children = [multiprocessing.get_context("fork").Process(target=child) for _ in range(4)]
    for process in children:
        process.start()
    done.set()
    for process in children:
        process.join(20)
        process.kill()
    assert [process.exitcode for process in children] == [0] * 4


@pytest.mark.parametrize(("suffix", "length"), [("nbi", 0), ("nbc", 0), ("nbc", 100)])
def test_a_damaged_cache_is_rebuilt(tmp_path, suffix, length):
    def cut_and_cache_hits():
        return python(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)).stdout.split()

    cut_and_cache_hits()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:length])
    assert [cut_and_cache_hits(), cut_and_cache_hits()] == [["1036", "0"], ["1036", "1"]]


def test_only_the_first_start_says_that_it_is_compiling(tmp_path):
    first, second = (python(ONE_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)).stderr for _ in range(2))
    assert "compiling the CPU kernels" in first and not second


def test_nowhere_to_cache_only_costs_time():
    """Permissions do not bind root, so this leaves Numba one place to try, which cannot exist."""
    done = python(
        ONE_KERNEL,
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator",
        NUMBA_CACHE_DIR="/dev/null/cache",
    )
    assert done.stdout.split() == ["1036", "0"] and done.stderr.count("set NUMBA_CACHE_DIR") == 1


def test_running_out_of_memory_is_explained_and_survived():
    said = python(SHORT_OF_MEMORY).stdout
    assert "too little memory to match a 4096x4096 pair" in said and said.endswith("True\n")
