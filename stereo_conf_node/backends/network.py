"""The grader's network, described once. Both back ends and the trainer are built from this.

An activation is a whole number from 0 to 127, and four channels, a *group*, share a 32-bit word.
A layer is dense over its *taps*: groups of other layers, each averaged over a few cells. Cells
outside the frame count as zeros.

Going down the pyramid, each scale encodes what its search found. Going up, each cell chooses twice
among five *candidates*: its answer so far, and those of four other cells.
"""

from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from .constants import CANDIDATE_GROUPS, EVIDENCE_GROUPS, GROUP, HEAD_GROUPS, MAX_SCALES

Offsets = Tuple[Tuple[int, int], ...]  # cells down and across

_WIDTHS = (16, 20, 32, 32)  # channels at each scale; the last has no search, and gives context
_CONTEXT_DILATIONS = (1, 2, 4)
_INHERITED_GROUPS = (3, 4, 4)  # that each scale takes from the next coarser one
# For each scale's two choices: how far away the other candidates lie, down and across. With None
# they are the four closest cells of the coarser scale.
_CANDIDATE_REACH = ((None, (2, 3)), (None, (2, 3)), ((2, 2), (4, 5)))
_DILATIONS = ((1, 2), (1, 2), (1, 2))
_OWN_CELL: Offsets = ((0, 0),)
_FINER_CELLS: Offsets = ((0, 0), (0, 1), (1, 0), (1, 1))


class Tap(NamedTuple):
    """At a finer scale, offsets start from twice the cell's place; at a coarser one, from half."""

    layer: str
    group: int
    offsets: Offsets = _OWN_CELL  # one, or four: the mean of two pairs' means, each rounded up


class Choice(NamedTuple):
    """The other candidates are the `source` answers at `offsets`, or else a coarser scale's."""

    name: str  # of the answers that it gives
    own: str
    source: str
    offsets: Optional[Offsets]


class Layer(NamedTuple):
    """Its inputs are its features, if it has any, and then its taps."""

    name: str
    scale: int
    width: int
    taps: Tuple[Tap, ...]
    describes: str = ""  # the features are the search's evidence; names the search's own answers
    compares: Optional[Choice] = None  # the features describe this choice's candidates
    decides: Optional[Choice] = None  # a head on this layer makes this choice

    @property
    def groups(self) -> int:
        return self.width // GROUP

    @property
    def feature_groups(self) -> int:
        return EVIDENCE_GROUPS if self.describes else CANDIDATE_GROUPS if self.compares else 0

    @property
    def inputs(self) -> int:
        return GROUP * (self.feature_groups + len(self.taps))


def _whole(layer: Layer, offsets: Offsets = _OWN_CELL) -> Tuple[Tap, ...]:
    return tuple(Tap(layer.name, group, offsets) for group in range(layer.groups))


def _around(layer: Layer, step: int, groups: int = 4) -> Tuple[Tap, ...]:
    """The cell itself, and a different neighbourhood for each of the first groups."""
    near, far = step, 2 * step
    neighbourhoods: Sequence[Offsets] = (
        ((0, -near), (0, near), (-near, 0), (near, 0)),
        ((0, -near), (0, near), (0, -far), (0, far)),
        ((-near, 0), (near, 0), (-far, 0), (far, 0)),
        ((-far, -far), (far, far), (-far, far), (far, -far)),
        *(((down, across),) for down, across in ((0, -near), (0, near), (-near, 0), (near, 0))),
    )
    pooled = (Tap(layer.name, group, neighbourhoods[group]) for group in range(groups))
    return (*_whole(layer), *pooled)


def _layers() -> List[Layer]:
    layers: List[Layer] = []
    for scale, width in enumerate(_WIDTHS):
        finer = _whole(layers[-1], _FINER_CELLS) if layers else ()
        own = f"search{scale}" if scale < MAX_SCALES else ""
        layers.append(Layer(f"encode{scale}", scale, width, finer, describes=own))
    for step in _CONTEXT_DILATIONS:
        taps = _around(layers[-1], step, groups=8)
        layers.append(Layer(f"context{step}", MAX_SCALES, _WIDTHS[-1], taps))

    coarser_answers = ""
    for scale in reversed(range(MAX_SCALES)):
        width, answers = _WIDTHS[scale], layers[scale].describes
        taps = _whole(layers[scale]) + _whole(layers[-1])[: _INHERITED_GROUPS[scale]]
        for turn, reach, step in zip("ab", _CANDIDATE_REACH[scale], _DILATIONS[scale]):
            choice = Choice(f"choice{scale}{turn}", answers, coarser_answers, None)
            if reach:
                down, across = reach
                offsets = (0, -across), (0, across), (-down, 0), (down, 0)
                choice = choice._replace(source=answers, offsets=offsets)
            compare = Layer(f"compare{scale}{turn}", scale, width, taps, compares=choice)
            decide = Layer(
                f"decide{scale}{turn}", scale, width, _around(compare, step), decides=choice
            )
            layers += [compare, decide]
            taps, answers = _whole(decide), choice.name
        coarser_answers = answers
    return layers


LAYERS = tuple(_layers())
LAYER_BY_NAME = {layer.name: layer for layer in LAYERS}
# The furthest that any tap or candidate lies from its cell.
REACH = max(abs(step) for one in LAYERS for tap in one.taps for at in tap.offsets for step in at)


def matrix_shapes() -> Dict[str, Tuple[int, int]]:
    """Outputs and inputs of each layer, and of each head under the name of its choice."""
    shapes = {}
    for layer in LAYERS:
        shapes[layer.name] = layer.width, layer.inputs
        if layer.decides:
            shapes[layer.decides.name] = GROUP * HEAD_GROUPS, layer.width
    return shapes
