"""What each stage of either back end has found, as the oracle's arrays."""

import numpy as np

from stereo_conf_node.backends import constants as c
from stereo_conf_node.backends.cuda.source import MARGIN

# The records of common.cuh: each field's name and width in bits, lowest first.
CELL = dict(disparity=16, strength=8, grey=8, residual=8, cost=8, flags=5, texture=5, repetition=6)
GRADE = dict(smoothed=16, rank=16)


def found_by(trace, engine):
    """Stage -> name -> array, for the stages that pass on values of each cell."""
    matches, grades = trace.values["search"], trace.values["grade"]
    if engine.name == "cpu":
        planes = {name: matches.plane(plane) for name, plane in matches.cells._asdict().items()}
        return {
            "search": {name: planes[name] for name in CELL},
            "grade": {name: planes[name] for name in GRADE},
        }
    geometry = matches.images.geometry
    shape, inner = (geometry.rows, geometry.columns), slice(MARGIN, -MARGIN)
    padded = download(engine, matches.cells, tuple(side + 2 * MARGIN for side in shape))
    cells = fields(padded[inner, inner], CELL)
    cells["residual"] = cells["residual"].astype(np.int8)
    return {"search": cells, "grade": fields(download(engine, grades.records, shape), GRADE)}


def with_flags(cells):
    bits = dict(
        failed=c.REVERSE_FAILED,
        near_end=c.AT_NEAR_END,
        capped=c.CAPPED,
        unanswered=c.UNANSWERED,
        flat=c.FLAT,
    )
    return dict(cells, flags=sum(cells[name] * bit for name, bit in bits.items()))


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
