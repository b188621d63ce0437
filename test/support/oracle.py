"""The algorithm in plain, slow NumPy. Both back ends must give its bytes."""

import numpy as np

from stereo_conf_node.backends import constants as c
from stereo_conf_node.backends.engine import POINT
from stereo_conf_node.backends.tables import LEVEL_CONFIDENCE

from .network_oracle import grade
from .search_oracle import clamped, rounded_shift, search, shrink


def search_pyramid(left, right, program):
    found, min_disparity = [], program.min_disparity
    for scale in range(program.scales):
        if scale:
            left, right = shrink(left, scale), shrink(right, scale)
            min_disparity = -(-min_disparity // 2)
        found.append(dict(search(left, right, program, min_disparity), pair=(left, right)))
    return found


def rank(grades, selection):
    """Each cell's rank, the lowest trusted one, and the frame's quality."""
    level, keep, (y, x) = grades["level"], grades["keep"], np.indices(grades["keep"].shape)
    standing = (keep > 0) * np.where(keep >= c.EVEN_LEVEL, level, level.clip(0, c.EVEN_LEVEL))
    is_sure = np.maximum(standing, keep + c.SLIP_LEVELS).clip(0, c.LEVELS - 1) >= selection.sure
    ranks = (standing >= selection.floor) * (keep * c.DITHERS + is_sure * c.SURE_RANK)
    ranks += (c.DITHER_ACROSS * x + c.DITHER_DOWN * y) % c.DITHERS
    eligible = np.sort(ranks[standing >= selection.floor])
    wanted = -(-len(eligible) * selection.keep // 0x10000)
    cut = min(eligible[-wanted] if wanted else c.RANKS, c.SURE_RANK)
    return ranks, cut, np.mean(grades["confidence"] / 255 * (standing > c.EVEN_LEVEL))


def follow(grades, grey):
    """For each pixel: the cell that it follows, and its disparity in pixel steps."""
    y, x = np.indices(grey.shape)
    places = [
        (y // 2 + i * (2 * (y % 2) - 1), x // 2 + j * (2 * (x % 2) - 1))
        for i in (0, 1)
        for j in (0, 1)
    ]
    closest = {n: np.array([clamped(plane, *at) for at in places]) for n, plane in grades.items()}
    handicap = np.reshape([0, c.SIDE_HANDICAP, c.SIDE_HANDICAP, c.CORNER_HANDICAP], (4, 1, 1))
    mismatch = np.abs(closest["grey"] - grey) + handicap * (closest["grey"] != grey)
    chosen = {name: four[mismatch.argmin(0), y, x] for name, four in closest.items()}
    difference = closest["answer"] - chosen["answer"]
    shares = [c.OWN_SHARE, c.SIDE_SHARE, c.SIDE_SHARE, c.CORNER_SHARE]
    pull = np.tensordot(shares, difference * (np.abs(difference) <= c.BLEND_TOLERANCE), 1)
    shift = rounded_shift(pull, c.SHARE_SHIFT - c.PIXEL_SHIFT)
    return chosen, (chosen["answer"] << c.PIXEL_SHIFT) + shift


def is_sure(grades, steps, x, width, cut, selection, program):
    right_x = x - (steps // c.PIXEL_STEPS + program.min_disparity)
    return (
        (grades["rank"] >= cut) & (steps >= selection.horizon) & (right_x > 0) & (right_x < width)
    )


def is_in_range(steps, selection):
    return (steps >= selection.farthest) & (steps <= selection.nearest)


def match(left, right, program, selection, projection):
    """The outputs by name, and under "scales" and "grades" what the stages have found."""
    found = search_pyramid(left, right, program)
    grades = grade(found, program, left.shape[1])
    grades["confidence"] = LEVEL_CONFIDENCE[grades["level"]]
    grades["rank"], cut, quality = rank(grades, selection)

    y, x = np.indices(left.shape)
    chosen, steps = follow(grades, left)
    confidence = chosen["confidence"]
    sure = is_sure(chosen, steps, x, left.shape[1], cut, selection, program)
    trusted = sure & is_in_range(steps, selection)
    disparity = (steps / c.PIXEL_STEPS + program.min_disparity).astype(np.float32)
    depth = np.full_like(disparity, np.nan)
    depth[sure] = np.where(steps < selection.farthest, np.inf, -np.inf)[sure]
    depth[trusted] = projection.focal_baseline / (disparity[trusted] - projection.cx_offset)
    disparity[confidence == 0] = np.nan
    parallax = np.nan_to_num(disparity, nan=program.min_disparity - 1) - projection.cx_offset

    kept = trusted & (x % selection.cloud_step == 0) & (y % selection.cloud_step == 0)
    points = np.zeros(kept.sum(), POINT)
    points["x"] = depth[kept] * projection.rays[x[kept]]
    points["y"] = depth[kept] * projection.rays[left.shape[1] + y[kept]]
    points["z"], points["confidence"] = depth[kept], confidence[kept]
    points["intensity"] = left[kept]
    outputs = dict(
        disparity=disparity, confidence=confidence, trusted=trusted, depth=depth, points=points
    )
    outputs.update(parallax=parallax, left_image=left, sure=sure)
    return dict(outputs, cut=cut, quality=quality, scales=found, grades=grades)
