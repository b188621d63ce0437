"""What the confidence model may know about a cell.

Each cue is clamped to its full scale and stored as one of CUE_LEVELS levels. Fitted models
name their cues, so a cue's meaning and scale are part of the model file's format.
"""

import enum


class Cue(enum.IntEnum):
    # The cell's own cost curve.
    RATIO = 0  # peak ratio against the best candidate outside the winner's +-1
    RIVAL = 1  # the cost of the best other local minimum
    SHARPNESS = 2  # the rise to the winner's higher neighbour
    NEAR_END = 3  # candidates between the winner and the near end of the range
    IMAGE_EDGE = 4  # pixels between the match and the right image's edge
    BRIGHTNESS = 5
    # The eight neighbours. Support is the summed strength of the cells that agree.
    ROUGHNESS = 6
    NEAR_SUPPORT = 7
    # Lines of cells.
    RIGHT_SUPPORT = 8  # where an occluder would be
    COLUMN_SUPPORT = 9  # all that a thin leg has
    # The grid at MID_STRIDE. "Like" weights each cell by its likeness in grey.
    MID_SUPPORT = 10
    LIKE_SUPPORT = 11
    LIKE_BEHIND = 12  # cells that are further away
    MID_FAILURES = 13  # reverse-match failures
    MID_TEXTURE = 14
    RESIDUAL = 15  # left minus right grey, against the grid's mean
    # The grid at FAR_STRIDE.
    FAR_SUPPORT = 16
    FAR_AGREEMENT = 17
    FAR_COST = 18
    FAR_REPETITION = 19
    # The grid at WIDE_STRIDE.
    WIDE_STRENGTH = 20
    WIDE_AT_END = 21  # winners at the near end: something is too close
    WIDE_REPETITION = 22
    # The whole frame.
    FRAME_COST = 23  # the mean cost of strong matches
    FRAME_AT_END = 24  # in 1/256 of all cells


_FULL_SCALE = {
    Cue.RATIO: 80,
    Cue.RIVAL: 100,
    Cue.SHARPNESS: 64,
    Cue.NEAR_END: 4,
    Cue.IMAGE_EDGE: 48,
    Cue.BRIGHTNESS: 255,
    Cue.ROUGHNESS: 512,
    Cue.NEAR_SUPPORT: 504,
    Cue.RIGHT_SUPPORT: 378,
    Cue.MID_SUPPORT: 1575,
    Cue.LIKE_SUPPORT: 1200,
    Cue.COLUMN_SUPPORT: 756,
    Cue.LIKE_BEHIND: 120,
    Cue.MID_FAILURES: 20,
    Cue.MID_TEXTURE: 500,
    Cue.RESIDUAL: 300,
    Cue.FAR_SUPPORT: 1400,
    Cue.FAR_AGREEMENT: 25,
    Cue.FAR_COST: 1400,
    Cue.FAR_REPETITION: 400,
    Cue.WIDE_STRENGTH: 1400,
    Cue.WIDE_AT_END: 12,
    Cue.WIDE_REPETITION: 400,
    Cue.FRAME_COST: 80,
    Cue.FRAME_AT_END: 24,
}
# Below 2048, so that value x (65535 // full scale) >> 11 is the level, in 16-bit arithmetic.
FULL_SCALE = tuple(_FULL_SCALE[cue] for cue in Cue)
