"""The algorithm in plain, slow NumPy. Both back ends must give its bytes."""

import numpy as np

from stereo_conf_node.backends import constants as c
from stereo_conf_node.backends.cues import FULL_SCALE, Cue
from stereo_conf_node.backends.engine import POINT
from stereo_conf_node.backends.tables import LEVEL_CONFIDENCE


def clamped(plane, y, x):
    return plane[np.clip(y, 0, plane.shape[0] - 1), np.clip(x, 0, plane.shape[1] - 1)]


def describe(image, rows, xs):
    """Census bits, gradient and grey of the cells whose top left pixels are (2 rows, xs)."""
    image, y, x = image.astype(int), 2 * rows[:, None], xs[None, :]

    def blurred(y, x):
        down, across = enumerate((1, c.BLUR_DOWN, 1), -1), (1, c.BLUR_ACROSS, 1)
        return sum(
            a * b * clamped(image, y + i, x + j) for i, a in down for j, b in enumerate(across, -1)
        )

    corners = [(0, 0), (0, 1), (1, 0), (1, 1)]
    window = {(i, j): blurred(y + i, x + j) for i in range(-2, 4) for j in range(-2, 4)}
    bits = [
        window[i + dy, j + dx] > window[i, j] for i, j in corners for dy, dx in c.CENSUS_OFFSETS
    ]
    gradient = sum((window[i, j + 1] >> 2) - (window[i, j - 1] >> 2) for i, j in corners) >> 3
    grey = (sum(clamped(image, y + i, x + j) for i, j in corners) + 2) >> 2
    return np.stack(bits, -1), gradient, grey


def aggregate(cost, grey, weights):
    """`cost` and `grey` have VERTICAL_REACH extra rows at each end."""
    vertical, horizontal = weights.astype(int)
    for reach in (1, 2):
        above, centre, below = slice(None, -2 * reach), slice(reach, -reach), slice(2 * reach, None)
        up, down = (vertical[np.abs(grey[centre] - grey[s])][..., None] for s in (above, below))
        rest = c.VERTICAL_WEIGHT_SUM - up - down
        cost, grey = up * cost[above] + rest * cost[centre] + down * cost[below], grey[centre]
    for order in (range(cost.shape[1])[::-1], range(cost.shape[1])):
        carried, previous = c.BORDER_COST, order[0]
        for x in order:
            weight = horizontal[np.abs(grey[:, x] - grey[:, previous])][:, None]
            cost[:, x] = (carried * weight >> 16) + (cost[:, x] * (0xFFFF - weight) >> 16)
            carried, previous = cost[:, x], x
    return cost


def search(left, right, program):
    """The aggregated volume, each cell's record and its own cues."""
    height, width = left.shape
    rows, columns, count = (height + 1) // 2, (width + 1) // 2, program.num_disparities
    tall, inner = np.arange(-c.VERTICAL_REACH, rows + c.VERTICAL_REACH), slice(3, -3)
    slots = 2 * np.arange(columns)[:, None] + np.arange(count)
    right_x = np.arange(slots.max() + 1) - (program.min_disparity + count - 1)
    bits, gradient, grey = describe(left, tall, 2 * np.arange(columns))
    right_bits, right_gradient, right_grey = describe(right, tall, right_x)

    differing = np.stack([(bits != right_bits[:, at]).sum(-1) for at in slots.T], -1)
    step = np.abs(gradient[..., None] - right_gradient[:, slots])
    cost = c.COST_PER_BIT * np.minimum(differing, c.MAX_BITS) + np.minimum(
        step, c.MAX_GRADIENT_COST
    )
    cost[:, (right_x[slots] < 0) | (right_x[slots] >= width)] = c.OFF_IMAGE_COST
    cost[(tall < 0) | (tall >= rows)] = c.OFF_IMAGE_COST
    volume = aggregate(cost, grey, program.weights)

    y, x = np.indices((rows, columns))
    winner, best = volume.argmin(-1), volume.min(-1)
    slot, padded = 2 * x + winner, np.pad(volume, ((0, 0), (0, 0), (1, 1)), "edge")
    lower, upper = padded[..., :-2], padded[..., 2:]
    floors = np.maximum(volume - np.abs(lower - upper) // 2, 0)
    apart = np.abs(np.arange(count) - winner[..., None]) > 1
    floor, dips = floors[y, x, winner], apart & (volume <= np.minimum(lower, upper))
    rival = np.maximum(np.where(dips, floors, c.NO_COST).min(-1), floor)
    second = np.minimum(np.where(apart, volume, c.NO_COST).min(-1), rival)
    ratio = 128 * (second - floor) // (second + c.AGGREGATED_BIT)
    below, above = lower[y, x, winner] - best, upper[y, x, winner] - best
    rise, at_end = np.maximum(below, above), (winner == 0) | (winner == count - 1)
    shift = np.sign(above - below) * (np.abs(above - below) * 32 // np.maximum(rise, 1))

    reverse, claims = np.full((2, rows, slots.max() + 3), 2**32 - 1)
    np.minimum.at(reverse, (y[..., None], slots + 1), volume << 8 | np.arange(count))
    np.minimum.at(claims, (y, slot + 1), best << 8 | winner)
    failed = np.abs(np.min([reverse[y, slot + i] for i in range(3)], 0) % 256 - winner) > 1
    claimant = np.minimum(claims[y, slot + 1], np.maximum(claims[y, slot], claims[y, slot + 2]))
    edge = np.minimum(right_x[slot], width - 1 - right_x[slot])
    capped = failed | at_end | (edge < 0)

    cells = dict(
        disparity=(count - 1 - winner) * c.CELL_STEPS + shift * ~at_end,
        strength=np.minimum(ratio, c.MAX_STRENGTH) * ~capped,
        grey=grey[inner],
        cost=best >> 8,
        texture=np.minimum(np.abs(gradient[inner]) >> 3, c.MAX_TEXTURE),
        residual=np.clip(grey[inner] - right_grey[inner][y, slot], -c.MAX_RESIDUAL, c.MAX_RESIDUAL),
        repetition=np.clip(
            (np.minimum(rise, c.MAX_SLIP_COST) - rival + floor) >> 8, 0, c.MAX_REPETITION
        ),
        failed=failed,
        near_end=winner == 0,
        capped=capped,
        unanswered=(np.abs(claimant % 256 - winner) > c.RIVAL_DISTANCE) | (edge < 0),
        flat=~bits[inner].any(-1),
    )
    cues = dict(
        RATIO=ratio,
        RIVAL=rival >> 8,
        SHARPNESS=rise >> 8,
        NEAR_END=winner,
        IMAGE_EDGE=np.maximum(edge, 0),
        BRIGHTNESS=grey[inner],
    )
    return volume, cells, cues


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


def grid(stride, reach=2):
    steps = range(-reach * stride, reach * stride + 1, stride)
    return [(dy, dx) for dy in steps for dx in steps]


def grade(cells, cues, program):
    """Each cell's smoothed disparity and rank."""
    line = range(1, c.LINE_REACH + 1)
    near = neighbours(cells, [offset for offset in grid(1, 1) if any(offset)])
    right = neighbours(cells, [(0, i) for i in line])
    column = neighbours(cells, [(sign * c.MID_STRIDE * i, 0) for i in line for sign in (1, -1)])
    inner = neighbours(cells, grid(c.MID_STRIDE, 1))
    mid, far, wide = (
        neighbours(cells, grid(s)) for s in (c.MID_STRIDE, c.FAR_STRIDE, c.WIDE_STRIDE)
    )
    strong = cells["strength"] >= c.STRONG
    cues = dict(
        cues,
        ROUGHNESS=np.minimum(np.abs(near["difference"]), 2 * c.CELL_STEPS).sum(0),
        NEAR_SUPPORT=near["support"].sum(0),
        RIGHT_SUPPORT=right["support"].sum(0),
        COLUMN_SUPPORT=column["support"].sum(0),
        MID_SUPPORT=mid["support"].sum(0),
        LIKE_SUPPORT=(mid["support"] * mid["likeness"]).sum(0) >> 4,
        LIKE_BEHIND=(mid["behind"] * mid["likeness"]).sum(0),
        MID_FAILURES=mid["failed"].sum(0),
        MID_TEXTURE=mid["texture"].sum(0),
        RESIDUAL=np.abs((mid["residual"] - cells["residual"]).sum(0)),
        FAR_SUPPORT=far["support"].sum(0),
        FAR_AGREEMENT=far["agrees"].sum(0),
        FAR_COST=far["cost"].sum(0) >> 1,
        FAR_REPETITION=far["repetition"].sum(0),
        WIDE_STRENGTH=wide["strength"].sum(0),
        WIDE_AT_END=wide["near_end"].sum(0),
        WIDE_REPETITION=wide["repetition"].sum(0),
        FRAME_COST=cells["cost"][strong].sum() // max(strong.sum(), 1),
        FRAME_AT_END=256 * cells["near_end"].sum() // strong.size,
    )
    levels = [
        np.minimum(cues[q.name], full) * (0xFFFF // full) >> 11 for q, full in zip(Cue, FULL_SCALE)
    ]
    logit = sum(
        table.astype(int)[levels[one] * c.CUE_LEVELS + levels[other]]
        for table, (one, other) in zip(program.logits, program.cue_pairs)
    )

    level = np.clip((logit >> c.LOGIT_SHIFT) + c.EVEN_LEVEL, c.BLANK_LEVEL + 1, c.LEVELS - 1)
    evidence = np.minimum(cues["MID_SUPPORT"], 2 * cues["FAR_SUPPORT"]) + cues["MID_TEXTURE"]
    repetition = cues["FAR_REPETITION"] + cues["WIDE_REPETITION"]
    for condition, limit in (
        (evidence < c.MIN_EVIDENCE, c.DOUBTFUL_LEVEL),
        (repetition > cues["FAR_SUPPORT"] + cues["COLUMN_SUPPORT"], c.DOUBTFUL_LEVEL),
        (cells["capped"], c.CAPPED_LEVEL),
        ((inner["flat"] & (inner["grey"] == cells["grey"])).any(0), c.BLANK_LEVEL),
        (cells["unanswered"], 0),
    ):
        level = np.where(condition, np.minimum(level, limit), level)
    y, x = np.indices(level.shape)
    pull = (near["difference"] * (near["agrees"] & near["agrees"][::-1])).sum(0)
    smoothed = cells["disparity"] + ((7 * pull + 32) >> 6)
    return smoothed, level * c.DITHERS + (7 * x + 11 * y) % c.DITHERS


def match(left, right, program, selection, projection):
    """The outputs by name, and what each stage has found."""
    _, cells, cues = search(left, right, program)
    smoothed, ranks = grade(cells, cues, program)
    eligible = np.sort(ranks[ranks >= selection.floor])
    wanted = -(-len(eligible) * selection.keep // 0x10000)
    cut = min(eligible[-wanted] if wanted else c.RANKS, selection.ceiling)

    y, x = np.indices(left.shape)
    closest = [
        (y // 2 + i * (2 * (y % 2) - 1), x // 2 + j * (2 * (x % 2) - 1))
        for i in (0, 1)
        for j in (0, 1)
    ]
    grey, disparities, rank = (
        np.array([clamped(p, *at) for at in closest]) for p in (cells["grey"], smoothed, ranks)
    )
    handicap = np.reshape([0, c.SIDE_HANDICAP, c.SIDE_HANDICAP, c.CORNER_HANDICAP], (4, 1, 1))
    chosen = (np.abs(grey - left) + handicap * (grey != left)).argmin(0), y, x
    difference = disparities - disparities[chosen]
    pull = np.tensordot([9, 3, 3, 1], difference * (np.abs(difference) <= c.BLEND_TOLERANCE), 1)
    steps = 4 * disparities[chosen] + ((pull + 2) >> 2)

    confidence = LEVEL_CONFIDENCE[rank[chosen] // c.DITHERS]
    trusted = (rank[chosen] >= cut) & (steps >= selection.farthest) & (steps <= selection.nearest)
    right_x = x - (steps // c.PIXEL_STEPS + program.min_disparity)
    trusted &= (right_x > 0) & (right_x < left.shape[1])
    disparity = (steps / c.PIXEL_STEPS + program.min_disparity).astype(np.float32)
    depth = np.full_like(disparity, np.nan)
    depth[trusted] = projection.focal_baseline / (disparity[trusted] - projection.cx_offset)
    disparity[confidence == 0] = np.nan

    kept = trusted & (x % selection.cloud_step == 0) & (y % selection.cloud_step == 0)
    points = np.zeros(kept.sum(), POINT)
    points["x"] = depth[kept] * projection.rays[x[kept]]
    points["y"] = depth[kept] * projection.rays[left.shape[1] + y[kept]]
    points["z"], points["confidence"] = depth[kept], confidence[kept]
    outputs = dict(
        disparity=disparity, confidence=confidence, trusted=trusted, depth=depth, points=points
    )
    return dict(outputs, search=cells, grade=dict(smoothed=smoothed, rank=ranks))
