"""What each stage of either back end has found, as the oracle's arrays."""

import functools

import numpy as np

from stereo_conf_node.backends import constants as c
from stereo_conf_node.backends.cuda.source import MARGIN

# The records of records.cuh: each field's name and width in bits, lowest first.
CELL = dict(disparity=16, strength=8, grey=8, texture=5, repetition=5, residual=7, cost=8)
CELL.update(failed=1, near_end=1, flat=1, evidence=4)
HINT = dict(level=5, safety=5, periodicity=5, unsound=1)
GRADE = dict(smoothed=16, rank=15, spared=1, grey=8, confidence=8, **HINT)
FLAGS = dict(failed=c.REVERSE_FAILED, near_end=c.AT_NEAR_END, flat=c.FLAT)


def found_by(trace, engine):
    """For each scale, the coarsest first: stage -> name -> array."""
    read = on_the_cpu if engine.name == "cpu" else functools.partial(on_a_gpu, engine)
    return list(map(read, reversed(trace.values["search"]), trace.values["grade"]))


def on_the_cpu(matches, _):
    geometry = matches.images.geometry
    planes = {name: matches.plane(plane) for name, plane in matches.cells._asdict().items()}
    planes.update({name: planes["flags"] & bit != 0 for name, bit in FLAGS.items()})
    planes.update(fields(planes["hint"], HINT), smoothed=planes["smoothed"].astype(np.uint16))
    graded = [name for name in GRADE if name != "confidence" or geometry.scale == 0]
    return {
        "shrink": dict(zip(("left", "right"), matches.images.pixels[..., : geometry.width])),
        "search": {name: planes[name] for name in CELL},
        "grade": {name: planes[name] for name in graded},
    }


def on_a_gpu(engine, matches, grades):
    geometry = matches.images.geometry
    shape, inner = (geometry.rows, geometry.columns), slice(MARGIN, -MARGIN)
    pixels = download(engine, matches.images.pixels, (2, geometry.height, geometry.width), np.uint8)
    padded = download(engine, matches.cells, tuple(side + 2 * MARGIN for side in shape))
    cells = fields(padded[inner, inner], CELL)
    cells["residual"] -= c.MAX_RESIDUAL
    return {
        "shrink": dict(zip(("left", "right"), pixels)),
        "search": cells,
        "grade": fields(download(engine, grades.records, shape), GRADE),
    }


def histogram(engine, grades):
    if engine.name == "cpu":
        return grades.histogram
    tallies = download(engine, grades.tallies, (c.TALLY_HISTOGRAM + c.RANKS,), np.uint32)
    return tallies[c.TALLY_HISTOGRAM :]


def download(engine, buffer, shape, dtype=np.int64):
    with engine._device.working("testing"):
        array = engine._device.download(buffer, shape, dtype)
        engine.wait()
    return array


def fields(records, widths):
    starts = np.cumsum([0, *widths.values()])
    return {
        name: records >> int(start) & (1 << width) - 1
        for (name, width), start in zip(widths.items(), starts)
    }
