"""The kernels compile with the TX2's compiler and a current one, and fit the TX2's limits."""

import math

import pytest

pytest.importorskip("nvidia.cuda_nvcc")
from support import pascal

COUNTS = [8, 37, 64, 65, 128, 129, 145, 192, 256]


@pytest.mark.skipif(not pascal.OLD_NVRTC.exists(), reason="run .ci/toolchain for NVRTC 10.2")
@pytest.mark.parametrize("count", COUNTS)
def test_sm_62_limits(count):
    plan = pascal.Plan(count)
    stages, network = map(pascal.build_for_tx2, plan.sources)
    kernels = {**stages, **network}
    assert set(kernels) == set(plan.threads)
    for name, kernel in kernels.items():
        threads = plan.threads[name]
        # Registers go to a block in eights for each thread, and to warps in fours.
        registers = 8 * math.ceil(kernel.registers / 8) * 128 * math.ceil(threads / 128)
        assert 0 < registers <= 32768 and kernel.shared_bytes <= 49152, name
        assert kernel.local_bytes == 0, f"{name} spills"


@pytest.mark.parametrize(("count", "architecture"), [(64, "compute_87"), (255, "compute_90")])
def test_a_current_nvrtc(count, architecture):
    library = pascal.wheel_file("cuda_nvrtc/lib/libnvrtc.so.12")
    plan = pascal.Plan(count)
    stages, network = (pascal.nvrtc(library, source, architecture) for source in plan.sources)
    assert (stages + network).count(b".entry") == len(plan.threads)
    assert b"fma" not in stages  # it would round otherwise than the CPU; the network's are exact
