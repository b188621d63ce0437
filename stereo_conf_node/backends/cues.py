"""What the confidence model may know about a cell.

Each cue is clamped to its full scale and stored as one of CUE_LEVELS levels. Fitted models
name their cues, so a cue's meaning and scale are part of the model file's format.
docs/contributing.md says how to add one.
"""

import enum


class Cue(enum.IntEnum):
    # The cell's own cost curve.
    RATIO = 0  # peak ratio against the best candidate outside the winner's +-1
    RIVAL = enum.auto()  # the cost of the best other local minimum
    SHARPNESS = enum.auto()  # the rise to the winner's higher neighbour
    NEAR_END = enum.auto()  # candidates between the winner and the near end of the range
    IMAGE_EDGE = enum.auto()  # pixels between the match and the right image's edge
    BRIGHTNESS = enum.auto()
    # The eight neighbours. Support is the summed strength of the cells that agree.
    ROUGHNESS = enum.auto()
    NEAR_SUPPORT = enum.auto()
    # Lines of cells.
    LEFT_SUPPORT = enum.auto()
    RIGHT_SUPPORT = enum.auto()  # where an occluder would be
    COLUMN_SUPPORT = enum.auto()  # all that a thin leg has
    ROW_EVIDENCE = enum.auto()  # a plain bar has none, and takes its background's winner
    ROW_TEXTURE = enum.auto()
    TEXTURE_SIDE = enum.auto()  # right less left: an edge lends its depth to the plain side
    RIDGE = enum.auto()  # how much nearer it is than something on each side
    # The grid at MID_STRIDE. "Like" weights each cell by its likeness in grey.
    MID_SUPPORT = enum.auto()
    LIKE_SUPPORT = enum.auto()
    LIKENESS = enum.auto()
    BEHIND = enum.auto()  # cells that are further away
    LIKE_BEHIND = enum.auto()
    FLATNESS = enum.auto()  # opposite pairs that are in line with the cell
    MID_FAILURES = enum.auto()  # reverse-match failures
    MID_TEXTURE = enum.auto()
    RESIDUAL = enum.auto()  # left minus right grey, against the grid's mean
    FLAW = enum.auto()  # see constants.FLAW_BLANK
    # The grid at FAR_STRIDE.
    FAR_SUPPORT = enum.auto()
    FAR_AGREEMENT = enum.auto()
    FAR_COST = enum.auto()
    FAR_REPETITION = enum.auto()
    SLANT = enum.auto()  # between the cells above and below: an alias of a floor slants too little
    # The grid at WIDE_STRIDE.
    WIDE_STRENGTH = enum.auto()
    WIDE_AT_END = enum.auto()  # winners at the near end: something is too close
    WIDE_REPETITION = enum.auto()
    # The left image's likeness to itself, over 3x3 strips. An alias on a tiled floor wins by a
    # clear margin, so that no cue from the cost curve sees it.
    TWIN_COST = enum.auto()  # of the best twin, as the search would count it
    TWIN_DIP = enum.auto()  # how far that lies below the worst shift
    TWIN_MARGIN = enum.auto()  # and how far above the winners' cost
    TWIN_GREY = enum.auto()  # the twin's difference in grey
    PERIODICITY = enum.auto()  # the share of the worst difference before it that the twin saves
    UNIQUE_DETAIL = enum.auto()  # vertical detail that has no twin, such as dots on blinds
    ALIAS_RISK = enum.auto()  # dip less margin, in the worst row: a pattern may begin there
    # The whole frame.
    FRAME_COST = enum.auto()  # the mean cost of strong matches
    FRAME_AT_END = enum.auto()  # the share of all cells
    FRAME_STRONG = enum.auto()  # likewise; high under a projector, where edges mislead less

    # Only the fusion's tables know these: the cell's own answer beside the inherited one.
    OWN_LEVEL = enum.auto()
    COARSE_LEVEL = enum.auto()  # 0 where there is nothing to inherit
    COARSE_SAFETY = enum.auto()
    COARSE_SPREAD = enum.auto()  # the largest difference in disparity, of the four closest cells
    COARSE_MISMATCH = enum.auto()  # in grey, from the coarse cell that it follows
    GAP = enum.auto()  # between the two answers
    NEARER = enum.auto()  # the same with its sign: the inherited one is nearer
    BEYOND = enum.auto()  # how far the nearer answer lies past the full-size search
    OWN_VOTE = enum.auto()  # OWN_LEVEL, negative where the answers differ
    COARSE_VOTE = enum.auto()  # COARSE_SAFETY likewise
    ANY_PERIODICITY = enum.auto()  # the highest at this scale and the coarser ones


LAST_CURVE_CUE = Cue.BRIGHTNESS
FIRST_FUSION_CUE = Cue.OWN_LEVEL

_AS_IT_IS = 31  # for a value that is a level already
_FULL_SCALE = {
    Cue.RATIO: 80,
    Cue.RIVAL: 100,
    Cue.SHARPNESS: 64,
    Cue.NEAR_END: 4,
    Cue.IMAGE_EDGE: 48,
    Cue.BRIGHTNESS: 255,
    Cue.ROUGHNESS: 512,
    Cue.NEAR_SUPPORT: 504,
    Cue.LEFT_SUPPORT: 378,
    Cue.RIGHT_SUPPORT: 378,
    Cue.COLUMN_SUPPORT: 756,
    Cue.ROW_EVIDENCE: 124,
    Cue.ROW_TEXTURE: 200,
    Cue.TEXTURE_SIDE: 48,
    Cue.RIDGE: 448,
    Cue.MID_SUPPORT: 1575,
    Cue.LIKE_SUPPORT: 1200,
    Cue.LIKENESS: 400,
    Cue.BEHIND: 20,
    Cue.LIKE_BEHIND: 120,
    Cue.FLATNESS: 12,
    Cue.MID_FAILURES: 20,
    Cue.MID_TEXTURE: 500,
    Cue.RESIDUAL: 300,
    Cue.FLAW: _AS_IT_IS,
    Cue.FAR_SUPPORT: 1400,
    Cue.FAR_AGREEMENT: 25,
    Cue.FAR_COST: 1400,
    Cue.FAR_REPETITION: 400,
    Cue.SLANT: 640,
    Cue.WIDE_STRENGTH: 1400,
    Cue.WIDE_AT_END: 12,
    Cue.WIDE_REPETITION: 400,
    Cue.TWIN_COST: 1080,
    Cue.TWIN_DIP: 810,
    Cue.TWIN_MARGIN: 1400,
    Cue.TWIN_GREY: 1800,
    Cue.PERIODICITY: 1800,
    Cue.UNIQUE_DETAIL: 1800,
    Cue.ALIAS_RISK: 400,
    Cue.FRAME_COST: 80,
    Cue.FRAME_AT_END: 24,
    Cue.FRAME_STRONG: 256,
    Cue.OWN_LEVEL: 160,
    Cue.COARSE_LEVEL: _AS_IT_IS,
    Cue.COARSE_SAFETY: _AS_IT_IS,
    Cue.COARSE_SPREAD: 256,
    Cue.COARSE_MISMATCH: 24,
    Cue.GAP: 384,
    Cue.NEARER: 768,
    Cue.BEYOND: 64,
    Cue.OWN_VOTE: 48,
    Cue.COARSE_VOTE: 48,
    Cue.ANY_PERIODICITY: _AS_IT_IS,
}
# Below 2048, so that the level can be worked out in 16 bits; see constants.CUE_SHIFT.
FULL_SCALE = tuple(_FULL_SCALE[cue] for cue in Cue)


class Head(enum.IntEnum):
    """The four logits in each entry of the fusion's tables."""

    OWN = 0  # this and the next are added to the two logits of the scale's own tables
    OWN_SAFETY = 1
    INHERITED = 2
    INHERITED_SAFETY = 3
