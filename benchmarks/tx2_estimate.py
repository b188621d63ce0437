"""ESTIMATES a frame's time on a Jetson TX2 from the sm_62 machine code. Nothing here ran on one.

A kernel takes the longest of three bounds, plus half of the second longest, since they overlap
imperfectly: issuing its instructions, moving its bytes, and its warps' own serial chains.
"""

import argparse
import math
import re
from typing import Dict, List, Tuple

from pascal import Kernel, Plan, build_for_tx2

from stereo_conf_node.backends import constants as c
from stereo_conf_node.backends.cuda import source as s
from stereo_conf_node.presentation.text_table import as_text

# The TX2, at its highest clocks.
SMS, CLOCK, SCHEDULERS = 2, 1.3e9, 4
WARPS_PER_SM, BLOCKS_PER_SM, REGISTERS_PER_SM, SHARED_PER_SM = 64, 32, 65536, 65536
PEAK_BANDWIDTH = 58e9

# Assumptions, each on the slow side.
ISSUE_EFFICIENCY = 0.7
BANDWIDTH_EFFICIENCY = 0.5
CYCLES_PER_INSTRUCTION = 4  # of one warp alone; a dependent one takes 6
MEMORY_LATENCY = 600  # cycles, for each run of loads
COPY_BANDWIDTH = 3e9  # to and from pageable memory
CUDA_CALL = 0.08e-3  # seconds for a launch, copy or wait through CuPy
PYTHON_PER_FRAME = 0.5e-3
ARM_SLOWDOWN = 6  # a Cortex-A57 against the x86 core that measured the node's own time
POINT_SHARE = 0.9

# How often a kernel goes over a buffer, where that is not once.
PASSES = {
    "reduce_rows": {"volume": 3, "keys": 2, "greys": 1 / 3},
    "verify": {"words": 1 / 3, "gradients": 1 / 3},
    "expand": {"images": 1 / 2, "depth": 0, "trusted": 0},
    "pack": {"points": POINT_SHARE},
}

# Issue slots for an instruction: each SM has 128 cores, and fewer of the other units.
SLOW = {
    **dict.fromkeys(["POPC", "I2I", "I2F", "F2I", "MUFU", "SHFL", "ATOMS", "RED"], 4),
    **dict.fromkeys(["LDG", "STG", "LDS", "STS"], 4),
    **dict.fromkeys(["SHL", "SHR", "SHF", "BFE", "BFI", "PRMT", "IMNMX", "ISETP", "ISET"], 2),
    **dict.fromkeys(["VABSDIFF", "VMNMX", "LEA"], 2),
}
UNITS = [
    {"POPC", "I2I", "I2F", "F2I", "MUFU"},
    {"LDG", "STG", "LDS", "STS", "SHFL", "ATOMS", "RED"},
    {name for name, slots in SLOW.items() if slots == 2},
]


def trip_counts(height: int, width: int, count: int) -> Dict[str, List[float]]:
    """For each kernel's loops, in the order in which they end."""
    rows, columns, pairs = math.ceil(height / 2), math.ceil(width / 2), count // 2
    band = rows / math.ceil(rows / s.BAND_ROWS) + 2 * c.VERTICAL_REACH
    tiles, batches, window = math.ceil(columns / s.TILE), 2 if count <= 64 else 4, 1 + pairs / 32
    return {
        "describe": [1],
        "filter_columns": [band / 2, 1],
        "reduce_rows": [batches, tiles, 1, batches, pairs / 8, count / 8, window, tiles],
        "verify": [],
        "grade": [5, 5, 5],
        "find_cut": [2, 4, c.LEVELS / 8, 8],
        "expand": [],
        "pack": [height / 64, math.ceil(width / 32)],
    }


def executed(sass: str, trips: List[float]) -> List[Tuple[str, float]]:
    """Each instruction, and how often a warp runs it. Both sides of every branch count."""
    names: List[str] = []
    labels, loops = {}, []
    for line in sass.split(".weak")[0].splitlines():  # what follows is division's rare slow path
        label = re.match(r"(\.L_\w+):", line)
        instruction = re.search(r"/\*[0-9a-f]{4}\*/[\s{]*(?:@!?P\d\s+)?([A-Z0-9_]+)", line)
        if label:
            labels[label[1]] = len(names)
        elif instruction:
            target = re.search(r"BRA.*`\((\.L_\w+)\)", line)
            if target and labels.get(target[1], len(names)) < len(names):
                loops.append(range(labels[target[1]], len(names) + 1))
            names.append(instruction[1])
    if len(loops) != len(trips):
        raise SystemExit(f"found the loops {loops} for the trips {trips}: update trip_counts")
    return [
        (name, math.prod(trip for loop, trip in zip(loops, trips) if index in loop))
        for index, name in enumerate(names)
    ]


def resident_warps(kernel: Kernel, threads: int) -> int:
    warps, registers = threads // 32, 8 * math.ceil(kernel.registers / 8) * threads
    by_shared = SHARED_PER_SM // (256 * math.ceil(kernel.shared_bytes / 256) or 1)
    return warps * min(
        BLOCKS_PER_SM, WARPS_PER_SM // warps, REGISTERS_PER_SM // registers, by_shared
    )


def traffic(name: str, plan: Plan) -> float:
    """Whatever a kernel touches crosses the bus: nothing stays in the cache between kernels."""
    passes = PASSES.get(name, {})
    return sum(plan.sizes[buffer] * passes.get(buffer, 1) for buffer in plan.buffers[name])


def estimate_kernel(name: str, kernel: Kernel, plan: Plan, trips: List[float]) -> Dict[str, float]:
    blocks, threads = plan.launches[name]
    warps, resident = blocks * threads // 32, resident_warps(kernel, threads)
    code = executed(kernel.sass, trips)
    instructions = sum(times for _, times in code)
    slots = max(
        instructions, *(sum(n * SLOW[op] for op, n in code if op in unit) for unit in UNITS)
    )
    loads = [(index, times) for index, (op, times) in enumerate(code) if op == "LDG"]
    waits = sum(n for (at, n), (before, _) in zip(loads, [(-99, 0), *loads]) if at - before > 16)
    chain = instructions * CYCLES_PER_INSTRUCTION + waits * MEMORY_LATENCY
    bounds = {
        "issue_ms": 1e3 * warps * slots / (SMS * SCHEDULERS * CLOCK * ISSUE_EFFICIENCY),
        "memory_ms": 1e3 * traffic(name, plan) / (PEAK_BANDWIDTH * BANDWIDTH_EFFICIENCY),
        "chain_ms": 1e3 * math.ceil(warps / (SMS * resident)) * chain / CLOCK,
    }
    *_, second, longest = sorted(bounds.values())
    return {
        "registers": kernel.registers,
        "warps/SM": resident,
        "MB": traffic(name, plan) / 1e6,
        **bounds,
        "estimate_ms": longest + second / 2,
    }


def estimate(height: int, width: int, count: int) -> Tuple[Dict[str, Dict[str, float]], float]:
    """The table, and the device memory in MB."""
    plan, trips = Plan(height, width, count), trip_counts(height, width, count)
    kernels = build_for_tx2(plan.source)
    table = {name: estimate_kernel(name, kernels[name], plan, trips[name]) for name in trips}
    sizes = plan.sizes
    copied = (
        sizes["images"] + sizes["disparity"] + sizes["confidence"] + POINT_SHARE * sizes["points"]
    )
    table["transfers"] = {"MB": 2 * copied / 1e6, "estimate_ms": 1e3 * copied / COPY_BANDWIDTH}
    calls = len(kernels) + 9  # six copies and three waits
    table["host"] = {"estimate_ms": 1e3 * (calls * CUDA_CALL + PYTHON_PER_FRAME)}
    table["frame"] = {
        k: sum(row.get(k, 0) for row in table.values()) for k in ("MB", "estimate_ms")
    }
    return table, sum(sizes.values()) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--node-ms", type=float, help="the node's own time from node_speed.py")
    options = parser.parse_args()
    for count in (64, 128):
        table, memory = estimate(480, 848, count)
        print(f"ESTIMATE for a TX2 at 848x480x{count}\n{as_text(table)}")
        print(f"Device memory: {memory:.0f} MB\n")
    if options.node_ms:
        print(
            f"ESTIMATE of the node's own CPU time: {options.node_ms * ARM_SLOWDOWN:.0f} ms a frame"
        )


if __name__ == "__main__":
    main()
