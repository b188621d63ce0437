"""The algorithm in plain, slow NumPy. Both back ends must give its bytes."""

import numpy as np

from stereo_conf_node.backends import constants as c
from stereo_conf_node.backends.cues import FULL_SCALE, Cue, Head
from stereo_conf_node.backends.engine import POINT
from stereo_conf_node.backends.tables import LEVEL_CONFIDENCE

from .search_oracle import clamped, rounded_shift, search, shrink


def grid(stride, reach=2):
    steps = range(-reach * stride, reach * stride + 1, stride)
    return [(dy, dx) for dy in steps for dx in steps]


def neighbours(cells, offsets):
    """Each field of the cells at `offsets`, stacked, and how they relate to the centre."""
    y, x = np.indices(cells["grey"].shape)
    dy, dx = np.array(offsets).T[:, :, None, None]
    seen = {name: clamped(plane, y + dy, x + dx) for name, plane in cells.items()}
    inside = (y + dy >= 0) & (y + dy <= y.max()) & (x + dx >= 0) & (x + dx <= x.max())
    tolerance = c.CELL_STEPS + np.maximum(c.SLANT_DOWN * np.abs(dy), c.SLANT_ACROSS * np.abs(dx))
    seen["difference"] = seen["disparity"] - cells["disparity"]
    seen["agrees"] = np.abs(seen["difference"] - c.FLOOR_LEAN * dy) <= tolerance
    seen["behind"] = seen["difference"] - c.FLOOR_LEAN * dy < -tolerance
    seen["strength"] = seen["strength"] * inside
    seen["support"] = seen["strength"] * seen["agrees"]
    seen["likeness"] = np.maximum(c.LIKENESS_RANGE - np.abs(seen["grey"] - cells["grey"]), 0)
    return seen


def level_of_cue(name, value):
    full = FULL_SCALE[Cue[name]]
    return np.clip(value, 0, full) * (0xFFFF // full) >> c.CUE_SHIFT


def survey(cells, cues):
    """Each cell's smoothed disparity, whether it is in a flat patch, and the values of its cues."""
    line = range(1, c.LINE_REACH + 1)
    near = neighbours(cells, [offset for offset in grid(1, 1) if any(offset)])
    left, right = (neighbours(cells, [(0, sign * i) for i in line]) for sign in (-1, 1))
    column = neighbours(cells, [(sign * c.MID_STRIDE * i, 0) for i in line for sign in (1, -1)])
    sides = [side["difference"][[c.RIDGE_NEAR - 1, c.RIDGE_FAR - 1]] for side in (left, right)]
    inner = neighbours(cells, grid(c.MID_STRIDE, 1))
    mid, far, wide = (
        neighbours(cells, grid(s)) for s in (c.MID_STRIDE, c.FAR_STRIDE, c.WIDE_STRIDE)
    )
    above, below = neighbours(cells, [(-c.FAR_STRIDE, 0), (c.FAR_STRIDE, 0)])["disparity"]
    strong = cells["strength"] >= c.STRONG
    flat = (inner["flat"] & (inner["grey"] == cells["grey"])).any(0)
    bends = np.abs(mid["difference"] + mid["difference"][::-1])
    in_line = mid["agrees"] & mid["agrees"][::-1] & (bends <= c.MAX_BEND)
    far_cost = far["cost"].sum(0) >> 1
    flaws = [c.FLAW_UNANSWERED, c.FLAW_CAPPED, c.FLAW_BLANK]
    cues = dict(
        cues,
        ROUGHNESS=np.minimum(np.abs(near["difference"]), 2 * c.CELL_STEPS).sum(0),
        NEAR_SUPPORT=near["support"].sum(0),
        LEFT_SUPPORT=left["support"].sum(0),
        RIGHT_SUPPORT=right["support"].sum(0),
        COLUMN_SUPPORT=column["support"].sum(0),
        ROW_EVIDENCE=cells["evidence"] + (left["evidence"] + right["evidence"]).sum(0),
        ROW_TEXTURE=cells["texture"] + (left["texture"] + right["texture"]).sum(0),
        TEXTURE_SIDE=(right["texture"] - left["texture"])[: c.SIDE_REACH].sum(0)
        + c.TEXTURE_SIDE_ZERO,
        RIDGE=c.RIDGE_ZERO - np.min(sides, 1).max(0),
        MID_SUPPORT=mid["support"].sum(0),
        LIKE_SUPPORT=(mid["support"] * mid["likeness"]).sum(0) >> c.LIKENESS_SHIFT,
        LIKENESS=mid["likeness"].sum(0),
        BEHIND=mid["behind"].sum(0),
        LIKE_BEHIND=(mid["behind"] * mid["likeness"]).sum(0),
        FLATNESS=in_line.sum(0) // 2,
        MID_FAILURES=mid["failed"].sum(0),
        MID_TEXTURE=mid["texture"].sum(0),
        RESIDUAL=np.abs((mid["residual"] - cells["residual"]).sum(0)),
        FLAW=np.select([cells["unanswered"], cells["capped"], flat], flaws),
        FAR_SUPPORT=far["support"].sum(0),
        FAR_AGREEMENT=far["agrees"].sum(0),
        FAR_COST=far_cost,
        FAR_REPETITION=far["repetition"].sum(0),
        SLANT=np.abs(below - above),
        WIDE_STRENGTH=wide["strength"].sum(0),
        WIDE_AT_END=wide["near_end"].sum(0),
        WIDE_REPETITION=wide["repetition"].sum(0),
        TWIN_MARGIN=(c.TWIN_GAIN * cues["TWIN_COST"] >> c.TWIN_GAIN_SHIFT)
        - far_cost
        + c.TWIN_MARGIN_ZERO,
        ALIAS_RISK=cues["ALIAS_RISK"] + (far_cost >> c.ROW_GAIN_SHIFT) + c.ALIAS_RISK_ZERO,
        FRAME_COST=cells["cost"][strong].sum() // max(strong.sum(), 1),
        FRAME_AT_END=c.FRAME_SHARE_SCALE * cells["near_end"].sum() // strong.size,
        FRAME_STRONG=c.FRAME_SHARE_SCALE * strong.sum() // strong.size,
    )
    pull = np.where(
        level_of_cue("SHARPNESS", cues["SHARPNESS"]) < c.BLUNT,
        c.MID_GAIN * (mid["difference"] * in_line).sum(0),
        c.NEAR_GAIN * (near["difference"] * (near["agrees"] & near["agrees"][::-1])).sum(0),
    )
    return cells["disparity"] + rounded_shift(pull, c.GAIN_SHIFT), flat, cues


def follow(grades, grey, finer):
    """For each pixel: its four closest cells, the one that it follows, and its disparity."""
    y, x = np.indices(grey.shape)
    places = [
        (y // 2 + i * (2 * (y % 2) - 1), x // 2 + j * (2 * (x % 2) - 1))
        for i in (0, 1)
        for j in (0, 1)
    ]
    closest = {n: np.array([clamped(plane, *at) for at in places]) for n, plane in grades.items()}
    handicap = np.reshape([0, c.SIDE_HANDICAP, c.SIDE_HANDICAP, c.CORNER_HANDICAP], (4, 1, 1))
    closest["mismatch"] = np.abs(closest["grey"] - grey) + handicap * (closest["grey"] != grey)
    chosen = {name: four[closest["mismatch"].argmin(0), y, x] for name, four in closest.items()}
    difference = closest["smoothed"] - chosen["smoothed"]
    shares = [c.OWN_SHARE, c.SIDE_SHARE, c.SIDE_SHARE, c.CORNER_SHARE]
    pull = np.tensordot(shares, difference * (np.abs(difference) <= c.BLEND_TOLERANCE), 1)
    disparity = (chosen["smoothed"] << finer) + rounded_shift(pull, c.SHARE_SHIFT - finer)
    return closest, chosen, disparity


def inherit(coarser, grey, width, min_disparity):
    """What each cell takes from the coarser scale; at the coarsest, zeros."""
    if coarser is None:
        names = "disparity level safety periodicity unsound spread mismatch"
        return dict.fromkeys(names.split(), 0 * grey)
    closest, chosen, disparity = follow(coarser, grey, 1)
    disparity += min_disparity % 2 * c.CELL_STEPS
    right_x = 2 * np.arange(grey.shape[1]) - min_disparity - disparity // c.CELL_STEPS
    exists = (right_x >= 0) & (right_x < width) & (chosen["level"] > 0)
    return dict(
        chosen,
        disparity=disparity,
        level=chosen["level"] * exists,
        safety=chosen["safety"] * exists,
        spread=np.abs(closest["smoothed"] - chosen["smoothed"]).max(0),
    )


def add_tables(tables, pairs, cues):
    levels = {Cue[name]: level_of_cue(name, value) for name, value in cues.items()}
    return sum(
        table.astype(int)[levels[one] * c.CUE_LEVELS + levels[other]]
        for table, (one, other) in zip(tables, pairs)
    )


def level_of(logit):
    return np.clip((logit >> c.LOGIT_SHIFT) + c.EVEN_LEVEL, c.BLANK_LEVEL + 1, c.LEVELS - 1)


def grade(cells, cues, coarse, program, scale):
    own, flat, cues = survey(cells, cues)
    alone = add_tables(program.logits[scale], program.cue_pairs, cues) - c.HEAD_ZERO
    logit, own_safety = np.moveaxis(alone.clip(-c.MAX_LOGIT, c.MAX_LOGIT), -1, 0)
    answered, exists = ~cells["unanswered"], coarse["level"] > 0
    nearer = (coarse["disparity"] - own) * exists
    agrees = exists & (np.abs(nearer) <= c.SAME_ANSWER)
    own_cue = level_of(logit) * answered - c.LEVEL_CUE_ZERO
    sign, nearest = np.where(agrees, 1, -1), (own + nearer.clip(0)) * 2**scale // c.CELL_STEPS
    periodicity = np.maximum(
        level_of_cue("PERIODICITY", cues["PERIODICITY"]), coarse["periodicity"]
    )
    cues.update(
        OWN_LEVEL=own_cue,
        COARSE_LEVEL=coarse["level"],
        COARSE_SAFETY=coarse["safety"],
        COARSE_SPREAD=coarse["spread"],
        COARSE_MISMATCH=coarse["mismatch"],
        GAP=np.where(exists, np.abs(nearer), 10**6),
        NEARER=nearer + c.NEARER_ZERO,
        BEYOND=nearest - program.num_disparities + c.BEYOND_ZERO,
        OWN_VOTE=c.VOTE_ZERO + sign * (level_of_cue("OWN_LEVEL", own_cue) - c.SILENT_VOTE).clip(0),
        COARSE_VOTE=c.VOTE_ZERO + sign * (coarse["safety"] - c.SILENT_VOTE).clip(0),
        ANY_PERIODICITY=periodicity,
    )
    assert set(cues) == set(Cue.__members__)

    heads = add_tables(program.heads[scale], program.fusion_pairs, cues) - c.HEAD_ZERO
    own_level = level_of(logit + heads[..., Head.OWN]) * answered
    other_level = level_of(heads[..., Head.INHERITED]) * exists
    inherits = other_level > (own_level + c.INHERIT_MARGIN) * answered
    level = np.where(inherits, other_level, own_level)
    own_safety += heads[..., Head.OWN_SAFETY]
    safety = level_of(np.where(inherits, heads[..., Head.INHERITED_SAFETY], own_safety))

    unsound = coarse["unsound"] > 0
    is_ridge = level_of_cue("RIDGE", cues["RIDGE"]) >= c.SPARED_RIDGE
    is_ridge &= level_of_cue("ROW_TEXTURE", cues["ROW_TEXTURE"]) >= c.RIDGE_TEXTURE
    least_support = np.where(exists, c.RIDGE_SUPPORT, c.LONE_RIDGE_SUPPORT)
    is_ridge &= level_of_cue("MID_SUPPORT", cues["MID_SUPPORT"]) >= least_support
    is_ridge &= ~inherits & (cues["NEAR_END"] > 0)
    capped = np.where(inherits, unsound, cells["capped"])
    may_alias = inherits & (periodicity >= c.PERIODIC)
    needed = np.select([is_ridge, may_alias], [c.RIDGE_SAFETY, c.PERIODIC_SAFETY], c.PROVEN_SAFETY)
    proven = ((safety >= needed) & ~capped) | (is_ridge & (periodicity < c.SINGLE_RIDGE))
    blank = flat & ~(proven & ~unsound & (inherits | agrees))
    limit = np.select([blank, proven], [c.BLANK_LEVEL, c.LEVELS], c.EVEN_LEVEL)
    y, x = np.indices(level.shape)
    is_plain = inherits & (level_of_cue("MID_TEXTURE", cues["MID_TEXTURE"]) <= c.PLAIN_TEXTURE)
    in_range = level_of_cue("BEYOND", cues["BEYOND"]) <= c.IN_RANGE
    is_plain &= in_range & (coarse["level"] >= c.PLAIN_LEVEL) & (level >= c.PLAIN_CONFIDENCE)
    is_near = inherits & ~in_range & (safety >= c.NEAR_SAFETY)
    return dict(
        smoothed=np.where(inherits, coarse["disparity"], own),
        rank=np.minimum(level, limit) * c.DITHERS
        + (c.DITHER_ACROSS * x + c.DITHER_DOWN * y) % c.DITHERS,
        spared=is_ridge | is_plain | is_near,
        grey=cells["grey"],
        confidence=LEVEL_CONFIDENCE[level],
        level=level_of_cue("OWN_LEVEL", level - c.LEVEL_CUE_ZERO),
        safety=level_of_cue("OWN_LEVEL", safety - c.LEVEL_CUE_ZERO),
        periodicity=periodicity,
        unsound=blank | capped,
    )


def scales(left, right, program, min_disparity, scale=0):
    """What the stages find at this scale and the coarser ones, the coarsest first."""
    found = []
    if scale + 1 < program.scales:
        halves = (shrink(image, scale + 1) for image in (left, right))
        found = scales(*halves, program, -(-min_disparity // 2), scale + 1)
    cells, cues = search(left, right, program, min_disparity)
    coarser = found[-1]["grade"] if found else None
    coarse = inherit(coarser, cells["grey"], left.shape[1], min_disparity)
    grades = grade(cells, cues, coarse, program, scale)
    return [*found, dict(shrink=dict(left=left, right=right), search=cells, grade=grades)]


def is_trusted(grades, steps, x, width, cut, selection, program):
    trusted = grades["rank"] >= np.where(grades["spared"], min(cut, selection.spared), cut)
    trusted &= (steps >= selection.farthest) & (steps <= selection.nearest)
    right_x = x - (steps // c.PIXEL_STEPS + program.min_disparity)
    return trusted & (right_x > 0) & (right_x < width)


def match(left, right, program, selection, projection):
    """The outputs by name, and under "scales" what each stage has found."""
    found = scales(left, right, program, program.min_disparity)
    ranks = found[-1]["grade"]["rank"]
    eligible = np.sort(ranks[ranks >= selection.floor])
    wanted = -(-len(eligible) * selection.keep // 0x10000)
    cut = min(eligible[-wanted] if wanted else c.RANKS, selection.ceiling)

    y, x = np.indices(left.shape)
    _, chosen, steps = follow(found[-1]["grade"], left, c.PIXEL_SHIFT)
    confidence = chosen["confidence"]
    trusted = is_trusted(chosen, steps, x, left.shape[1], cut, selection, program)
    disparity = (steps / c.PIXEL_STEPS + program.min_disparity).astype(np.float32)
    depth = np.full_like(disparity, np.nan)
    depth[trusted] = projection.focal_baseline / (disparity[trusted] - projection.cx_offset)
    disparity[confidence == 0] = np.nan
    parallax = np.nan_to_num(disparity, nan=program.min_disparity - 1) - projection.cx_offset

    kept = trusted & (x % selection.cloud_step == 0) & (y % selection.cloud_step == 0)
    points = np.zeros(kept.sum(), POINT)
    points["x"] = depth[kept] * projection.rays[x[kept]]
    points["y"] = depth[kept] * projection.rays[left.shape[1] + y[kept]]
    points["z"], points["confidence"] = depth[kept], confidence[kept]
    outputs = dict(
        disparity=disparity, confidence=confidence, trusted=trusted, depth=depth, points=points
    )
    return dict(outputs, parallax=parallax, cut=cut, scales=found)
