"""The grader in plain, slow NumPy: the second part of oracle.py."""

import numpy as np

from stereo_conf_node.backends import constants as c
from stereo_conf_node.backends.network import LAYER_BY_NAME, LAYERS

from .search_oracle import clamped, rounded_shift


def zero_padded(plane, y, x):
    inside = (y >= 0) & (y < plane.shape[-2]) & (x >= 0) & (x < plane.shape[-1])
    return inside * plane[..., y.clip(0, plane.shape[-2] - 1), x.clip(0, plane.shape[-1] - 1)]


def cross(plane, reach):
    """Left, right, above and below."""
    y, x = np.indices(plane.shape)
    steps = (0, -reach), (0, reach), (-reach, 0), (reach, 0)
    return np.array([clamped(plane, y + down, x + across) for down, across in steps])


def raw_cost(found, disparity):
    cost, on_image = found["cost_at"](rounded_shift(disparity, c.CELL_SHIFT))
    return np.where(on_image, np.minimum(cost, c.MAX_RAW_COST), c.MAX_ACTIVATION)


def evidence(found):
    """The features, the search's own answers, and which cells lie in a flat patch."""
    cells, strips = found["cells"], found["strips"]
    own, grey, (y, x) = cells["disparity"], cells["grey"], np.indices(cells["grey"].shape)
    next_to, near, far = (cross(own, reach) - own for reach in (1, c.NEAR_REACH, c.FAR_REACH))
    corners = [clamped(own, y + i, x + j) - own for i, j in ((-1, -1), (1, 1), (-1, 1), (1, -1))]
    one, opposite = (
        np.concatenate([next_to, near, corners]).reshape(6, 2, *own.shape).swapaxes(0, 1)
    )
    in_line = (np.abs(one + opposite) <= c.MAX_BEND) & (np.abs(one - opposite) <= c.MAX_RISE)
    pull = c.SMOOTHING_GAIN * ((one + opposite) * in_line).sum(0)
    disparity = own + rounded_shift(pull, c.SMOOTHING_SHIFT)
    cost = raw_cost(found, disparity)

    alike = cross(cells["flat"], c.NEAR_REACH) & (cross(grey, c.NEAR_REACH) == grey)
    blank = (cells["flat"] | alike.any(0)) & (cross(grey, c.FAR_REACH)[:2] == grey).any(0)
    strip = {name: plane[y // c.STRIP_ROWS, x // c.STRIP_CELLS] for name, plane in strips.items()}
    features = [
        *(cells[name] for name in ("rival", "sharpness", "near_end", "image_edge")),
        *(cells["ratio"], grey >> 1, cells["cost"], 4 * cells["repetition"]),
        *(4 * cells["texture"], 8 * cells["evidence"]),
        *(64 * cells["failed"] + 64 * cells["outbid"], 128 * blank),
        cost,
        np.abs((cross(cells["residual"], c.NEAR_REACH) - cells["residual"]).sum(0)),
        2 * np.abs(cross(grey, 1)[2:] - grey).sum(0),
        *(strip["grey"], strip["cost"], strip["dip"]),
        *(strip["periodicity"] >> 1, strip["unique_detail"] >> 1),
        *np.abs(next_to),
        *np.abs(near) >> 1,
        np.minimum(np.abs(far[:2]) >> 2, 64).sum(0),
        np.minimum(np.abs(far[2:]) >> 3, 64).sum(0),
        32 - (np.minimum(near, far)[:2].max(0) >> 2),
        64 + (near[3] - near[2] >> 2),
    ]
    level = c.EVEN_LEVEL * (cost != c.MAX_ACTIVATION)
    return features, np.array([disparity, level, grey]), blank


def candidates(choice, answers, min_disparity):
    """Each one's disparity, level and grey, as (line, candidate, row, column)."""
    own = answers[choice.own]
    source, (y, x) = answers.get(choice.source, 0 * own), np.indices(own.shape[1:])
    if choice.offsets:
        others = [zero_padded(source, y + down, x + across) for down, across in choice.offsets]
        return np.stack([own, *others], 1)
    places = [
        (y // 2 + i * (2 * (y % 2) - 1), x // 2 + j * (2 * (x % 2) - 1))
        for i in (0, 1)
        for j in (0, 1)
    ]
    listed = np.stack([own, *(zero_padded(source, *at) for at in places)], 1)
    listed[0, 1:] = 2 * listed[0, 1:] + min_disparity % 2 * c.CELL_STEPS
    return listed


def comparison(listed, found, scale, count):
    disparity, level, grey = listed
    exists, cost = level > 0, np.array([raw_cost(found, one) for one in disparity])
    gap = np.abs(disparity - disparity[0])
    gap = np.minimum(gap, c.CELL_STEPS) + np.minimum(gap >> 3, 64)
    nearer, further = gap * (disparity > disparity[0]), gap * (disparity < disparity[0])
    of_others = exists * [nearer, further, cost, 4 * np.abs(grey - grey[0]), level]
    beyond = exists * ((disparity << scale) // c.CELL_STEPS - count + c.BEYOND_ZERO)
    return [*np.concatenate(of_others[:, 1:]), cost[0], level[0], beyond[0], beyond[1]]


def choose(listed, head):
    """The answers, and their keep scores."""
    disparity, level, grey = listed
    scores = np.where(level > 0, head[c.HEAD_SCORES :][: c.CHOICES], -1)
    best, chosen = scores.max(0), np.take_along_axis(disparity, scores.argmax(0)[None], 0)[0]
    agrees = (level > 0) & (np.abs(disparity - chosen) <= c.BLEND_TOLERANCE)
    shares = agrees * (head[c.HEAD_SHARES :][: c.CHOICES] // 2 + 1)
    shift = np.trunc((shares * (disparity - chosen)).sum(0) / shares.sum(0).clip(1)).astype(int)
    outputs = head[[c.HEAD_LEVEL, c.HEAD_KEEP]]
    level, keep = (best >= 0) * (best + outputs - c.HEAD_ZERO).clip(1, c.MAX_ACTIVATION)
    return np.array([chosen + shift, level, grey[0]]), keep


def read_tap(tap, scale, shape, outputs):
    y, x = np.indices(shape)
    step = LAYER_BY_NAME[tap.layer].scale - scale
    y, x = (y // 2, x // 2) if step > 0 else (2 * y, 2 * x) if step < 0 else (y, x)
    group = outputs[tap.layer][c.GROUP * tap.group :][: c.GROUP]
    values = [zero_padded(group, y + down, x + across) for down, across in tap.offsets]
    while len(values) > 1:
        values = [(one + other + 1) // 2 for one, other in zip(values[::2], values[1::2])]
    return values[0]


def dense(matrix, inputs):
    sums = np.tensordot(matrix.weights.astype(float), inputs, 1).astype(int)
    return (sums + matrix.biases[:, None, None] >> c.WEIGHT_SHIFT).clip(0, c.MAX_ACTIVATION)


def grade(scales, program, width):
    """`scales` has what the search found at each, from the full size on."""
    outputs, answers, blanks = {}, {}, []
    for layer in LAYERS:
        shape = tuple(-(-side // 2**layer.scale) for side in scales[0]["cells"]["grey"].shape)
        found = scales[layer.scale] if layer.scale < len(scales) else None
        features, choice = np.zeros((c.GROUP * layer.feature_groups, *shape), int), None
        if found and layer.describes:
            features, answers[layer.describes], blank = evidence(found)
            blanks.append(blank)
        elif found:
            choice = layer.compares or layer.decides
            listed = candidates(choice, answers, found["min_disparity"]) if choice else None
            if layer.compares:
                features = comparison(listed, found, layer.scale, program.num_disparities)
        taps = [read_tap(tap, layer.scale, shape, outputs) for tap in layer.taps]
        inputs = np.concatenate([np.clip(features, 0, c.MAX_ACTIVATION), *taps])
        outputs[layer.name] = dense(program.model[layer.name], inputs)
        if choice and layer.decides:
            head = dense(program.model[choice.name], outputs[layer.name])
            answers[choice.name], keep = choose(listed, head)

    disparity, level, grey = answers[choice.name]
    right_x = 2 * np.arange(shape[1]) - program.min_disparity - disparity // c.CELL_STEPS
    keep *= (right_x >= 0) & (right_x < width) & ~blanks[0] & (disparity >= c.FAR_END)
    return dict(answer=disparity, level=level, keep=keep, grey=grey)
