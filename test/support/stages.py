"""What each stage of either back end has found, as the oracle's arrays."""

import numpy as np

from stereo_conf_node.backends import constants as c

# The records of records.cuh: each field's name and width in bits, lowest first.
CELL = dict(disparity=16, ratio=8, grey=8, texture=5, repetition=5, residual=7, cost=8)
CELL.update(failed=1, outbid=1, flat=1, evidence=4)
SHAPE = dict(rival=8, sharpness=8, near_end=8, image_edge=8)
GRADE = dict(answer=16, rank=16, grey=8, confidence=8, level=8, keep=8)
FLAGS = dict(failed=c.REVERSE_FAILED, outbid=c.OUTBID, flat=c.FLAT)


def pixels(engine, images):
    geometry = images.geometry
    if engine.name == "cpu":
        return images.pixels[..., : geometry.width].copy()
    return download(engine, images.pixels, (2, geometry.height, geometry.width), np.uint8)


def cells(engine, matches):
    geometry = matches.images.geometry
    if engine.name == "cpu":
        planes = {name: matches.plane(plane) for name, plane in matches.cells._asdict().items()}
        planes.update({name: planes["flags"] & bit != 0 for name, bit in FLAGS.items()})
        found, shapes = {name: planes[name] for name in CELL}, matches.plane(matches.shapes[:, 0])
    else:
        found = fields(download(engine, matches.cells, (geometry.rows, geometry.columns)), CELL)
        found["residual"] -= c.MAX_RESIDUAL
        shapes = download(engine, matches.shapes, (geometry.rows, geometry.columns), np.uint32)
    return dict(found, **fields(shapes, SHAPE))


def grades(engine, graded):
    if engine.name == "cpu":
        planes, plane = graded.matches.cells._asdict(), graded.matches.plane
        return {name: plane(planes[name]).astype(int) & 0xFFFF for name in GRADE}
    geometry = graded.images.geometry
    return fields(download(engine, graded.records, (geometry.rows, geometry.columns)), GRADE)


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
