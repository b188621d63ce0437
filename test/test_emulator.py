"""The emulator must catch the faults that it is there to catch."""

import numpy as np
import pytest

from stereo_conf_node.backends.cuda.graph import Launch

SOURCE = """
#define KERNEL(threads) extern "C" __global__ void
KERNEL(64) racy(int* out) {
  __shared__ int values[64];
  values[threadIdx.x] = threadIdx.x;
  out[threadIdx.x] = values[63 - threadIdx.x];
}
KERNEL(64) diverged(int* out) { if (threadIdx.x) __syncthreads(); }
KERNEL(64) fill(int* out, int count) { for (int i = 0; i < count; ++i) out[i] = 1; }
"""


def run(device, kernel, *scalars):
    out = device.allocate(256)
    device.compile({SOURCE: ["racy", "diverged", "fill"]})
    device.launch(Launch(kernel, (1,), (64,), (out, *scalars), set(), set()))
    result = device.download(out, (64,), np.int32)
    device.wait()
    return result.tolist()


def test_a_missing_barrier_shows_in_every_order(emulate):
    results = [run(emulate(seed), "racy") for seed in range(3)]
    assert list(range(63, -1, -1)) not in results and results[0] != results[1]


def test_a_barrier_that_not_all_reach(emulate):
    with pytest.raises(AssertionError, match="deadlock"):
        run(emulate(), "diverged")


def test_a_write_past_the_end(emulate):
    assert run(emulate(1), "fill", np.int32(64)) == [1] * 64
    with pytest.raises(AssertionError, match="overran"):
        run(emulate(1), "fill", np.int32(65))


def test_an_argument_of_the_wrong_width(emulate):
    with pytest.raises(AssertionError, match="do not fit"):
        run(emulate(), "fill", 64)
