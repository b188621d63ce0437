"""The search in plain, slow NumPy: the first part of oracle.py."""

import numpy as np

from stereo_conf_node.backends import constants as c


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


def match_cost(bits, gradient, other_bits, other_gradient):
    differing = np.minimum((bits != other_bits).sum(-1), c.MAX_BITS)
    step = np.minimum(np.abs(gradient - other_gradient), c.MAX_GRADIENT_COST)
    return c.COST_PER_BIT * differing + step


def rounded_shift(value, bits):
    return (value + (1 << bits - 1)) >> bits


def shrink(image, scale):
    taps = list(enumerate((1, c.SHRINK_INNER, c.SHRINK_INNER, 1), -1))
    y, x = np.mgrid[: image.shape[0] : 2, : image.shape[1] : 2]
    total = sum(a * b * clamped(image.astype(int), y + i, x + j) for i, a in taps for j, b in taps)
    if scale == c.BOOSTED_SCALE:
        box = range(1 - c.BOOST_SIDE // 2, 1 + c.BOOST_SIDE // 2)
        around = sum(clamped(image.astype(int), y + i, x + j) for i in box for j in box)
        total += (c.BOOST_GAIN * (total - around)).clip(-c.MAX_BOOST, c.MAX_BOOST)
    return rounded_shift(total, c.SHRINK_SHIFT).clip(0, 255)


def dip_floors(curves):
    """Of the local minima between two shifts, and a huge value elsewhere."""
    before, value, after = curves[..., :-2], curves[..., 1:-1], curves[..., 2:]
    floors = np.maximum(value - np.abs(before - after) // 2, 0)
    return np.where(value <= np.minimum(before, after), floors, 10**6)


def twins(bits, gradient, grey, detail):
    """How each strip resembles the rest of its row."""
    (rows, columns), span = grey.shape, c.STRIP_CELLS + c.TWIN_SHIFTS
    starts = np.arange(0, columns, c.STRIP_CELLS).clip(max=max(columns - span, 0))
    x = starts[:, None, None] + np.arange(c.STRIP_CELLS)  # strip, shift, cell
    y, shifts = np.arange(0, rows, c.STRIP_ROWS)[:, None, None, None], np.arange(c.TWIN_SHIFTS) + 1
    own, other = ((y, at.clip(max=columns - 1)) for at in (x, x + shifts[:, None]))
    cost = match_cost(bits[own], gradient[own], bits[other], gradient[other]).sum(-1)
    best = np.minimum(dip_floors(cost).min(-1), cost.max(-1))
    greys = np.abs(grey[own] - grey[other]).sum(-1)
    depths = np.maximum.accumulate(greys, -1)[..., 1:-1] - dip_floors(greys)
    depth = depths.max(-1).clip(0)
    deepest = np.where(depths == depth[..., None], dip_floors(greys), 0).max(-1)
    twin = np.where(depth > 0, deepest, greys.max(-1))
    details = np.abs(detail[own] - detail[other]).sum(-1)
    unique = np.minimum(dip_floors(details).min(-1), details.max(-1)) + c.DETAIL_NOISE
    return dict(
        cost=best // c.STRIP_CELLS,
        dip=(cost.max(-1) - best) // c.STRIP_CELLS,
        grey=np.minimum(twin, 255),
        periodicity=c.PERIODIC_SCALE * depth // (depth + twin + c.STRIP_CELLS),
        unique_detail=c.PERIODIC_SCALE * unique // (details.max(-1) + c.STRIP_CELLS),
    )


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


def search(left, right, program, min_disparity):
    """Each cell's record, the strips' twins, and the cost of any other match."""
    height, width = left.shape
    rows, columns, count = (height + 1) // 2, (width + 1) // 2, program.num_disparities
    tall, inner = (
        np.arange(-c.VERTICAL_REACH, rows + c.VERTICAL_REACH),
        slice(c.VERTICAL_REACH, -c.VERTICAL_REACH),
    )
    slots = 2 * np.arange(columns)[:, None] + np.arange(count)
    right_x = np.arange(slots.max() + 1) - (min_disparity + count - 1)
    bits, gradient, grey = describe(left, tall, 2 * np.arange(columns))
    right_bits, right_gradient, right_grey = describe(right, tall, right_x)

    cost = np.stack(
        [match_cost(bits, gradient, right_bits[:, at], right_gradient[:, at]) for at in slots.T], -1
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
    ratio = c.RATIO_SCALE * (second - floor) // (second + c.AGGREGATED_BIT)
    below, above = lower[y, x, winner] - best, upper[y, x, winner] - best
    rise, at_end = np.maximum(below, above), (winner == 0) | (winner == count - 1)
    shift = np.sign(above - below) * (
        np.abs(above - below) * (c.CELL_STEPS // 2) // np.maximum(rise, 1)
    )

    reverse, claims = np.full((2, rows, slots.max() + 3), 2**32 - 1)
    np.minimum.at(reverse, (y[..., None], slots + 1), volume << 8 | np.arange(count))
    np.minimum.at(claims, (y, slot + 1), best << 8 | winner)
    failed = np.abs(np.min([reverse[y, slot + i] for i in range(3)], 0) % 256 - winner) > 1
    claimant = np.minimum(claims[y, slot + 1], np.maximum(claims[y, slot], claims[y, slot + 2]))
    edge = np.minimum(right_x[slot], width - 1 - right_x[slot])
    before, at, after = (
        cost[inner][y, x, (winner + i * c.EVIDENCE_REACH).clip(0, count - 1)] for i in (-1, 0, 1)
    )
    evidence = (before + after - 2 * at >> c.EVIDENCE_SHIFT) + c.NO_EVIDENCE

    cells = dict(
        evidence=evidence.clip(0, c.MAX_EVIDENCE),
        disparity=(count - 1 - winner) * c.CELL_STEPS + shift * ~at_end,
        ratio=ratio,
        grey=grey[inner],
        cost=best >> c.COST_SHIFT,
        texture=np.minimum(np.abs(gradient[inner]) >> c.TEXTURE_SHIFT, c.MAX_TEXTURE),
        residual=np.clip(grey[inner] - right_grey[inner][y, slot], -c.MAX_RESIDUAL, c.MAX_RESIDUAL),
        repetition=np.clip(
            (np.minimum(rise, c.MAX_SLIP_COST) - rival + floor) >> c.COST_SHIFT, 0, c.MAX_REPETITION
        ),
        failed=failed,
        outbid=np.abs(claimant % 256 - winner) > c.RIVAL_DISTANCE,
        flat=~bits[inner].any(-1),
    )
    shape = dict(
        rival=rival >> c.COST_SHIFT,
        sharpness=2 * (rise >> c.COST_SHIFT),
        near_end=16 * winner,
        image_edge=2 * (edge + 1),
    )
    cells.update({name: value.clip(0, c.MAX_ACTIVATION) for name, value in shape.items()})

    def cost_at(disparity):
        slot = 2 * x + count - 1 - disparity
        at = (y, slot.clip(0))
        theirs = right_bits[inner][at], right_gradient[inner][at]
        on_image = (slot >= 0) & (right_x[at[1]] >= 0) & (right_x[at[1]] < width)
        return match_cost(bits[inner], gradient[inner], *theirs), on_image

    detail = grey - np.roll(grey, c.DETAIL_ROWS, axis=0)
    strips = twins(bits[inner], gradient[inner], grey[inner], detail[inner])
    return dict(cells=cells, strips=strips, cost_at=cost_at, min_disparity=min_disparity)
