"""Which pairs of cues have a table in a newly fitted model.

benchmarks/choose_tables.py chose them one at a time: next comes the pair that would most lower
the loss on scenes that its table was not fitted to. Each table costs a look-up for every cell, so
the lists end where the gains become small. A table can say "a good score counts only with a
margin", which a sum over single cues cannot.
"""

from ..backends.cues import Cue

KNOTS = (0, 2, 5, 9, 14, 20, 26, 31)  # closer where most cues' values lie

TABLES = (
    (Cue.MID_SUPPORT, Cue.FAR_AGREEMENT),
    (Cue.RATIO, Cue.MID_SUPPORT),
    (Cue.MID_SUPPORT, Cue.LIKE_SUPPORT),
    (Cue.NEAR_END, Cue.FLATNESS),
    (Cue.LIKE_BEHIND, Cue.TWIN_COST),
    (Cue.FAR_COST, Cue.PERIODICITY),
    (Cue.ROW_EVIDENCE, Cue.RESIDUAL),
    (Cue.FAR_AGREEMENT, Cue.FRAME_STRONG),
    (Cue.IMAGE_EDGE, Cue.FLAW),
    (Cue.RIGHT_SUPPORT, Cue.COLUMN_SUPPORT),
    (Cue.LIKENESS, Cue.FRAME_COST),
    (Cue.RIVAL, Cue.SHARPNESS),
    (Cue.LEFT_SUPPORT, Cue.TWIN_DIP),
    (Cue.FAR_SUPPORT, Cue.FRAME_AT_END),
    (Cue.BEHIND, Cue.MID_FAILURES),
    (Cue.BRIGHTNESS, Cue.RIGHT_SUPPORT),
    (Cue.ROW_EVIDENCE, Cue.WIDE_STRENGTH),
    (Cue.ROW_TEXTURE, Cue.FLATNESS),
    (Cue.RIDGE, Cue.LEDGE),
    (Cue.ROUGHNESS, Cue.WIDE_REPETITION),
    (Cue.LEFT_SUPPORT, Cue.FLAW),
    (Cue.LEFT_SUPPORT, Cue.LIKE_BEHIND),
)

FUSION_TABLES = (
    (Cue.OWN_LEVEL, Cue.COARSE_VOTE),
    (Cue.COARSE_LEVEL, Cue.OWN_VOTE),
    (Cue.COARSE_SAFETY, Cue.GAP),
    (Cue.COARSE_LEVEL, Cue.BEYOND),
    (Cue.COARSE_SAFETY, Cue.COARSE_MISMATCH),
    (Cue.OWN_LEVEL, Cue.ANY_PERIODICITY),
    (Cue.TWIN_DIP, Cue.TWIN_MARGIN),
    (Cue.OWN_LEVEL, Cue.GAP),
    (Cue.FAR_AGREEMENT, Cue.FAR_REPETITION),
    (Cue.SHARPNESS, Cue.ROW_TEXTURE),
    (Cue.ROUGHNESS, Cue.OWN_VOTE),
    (Cue.COARSE_SPREAD, Cue.NEARER),
    (Cue.NEAR_END, Cue.BRIGHTNESS),
    (Cue.COLUMN_SUPPORT, Cue.ROW_EVIDENCE),
    (Cue.COARSE_LEVEL, Cue.COARSE_LOWEST),
    (Cue.RIVAL, Cue.WIDE_AT_END),
    (Cue.RIDGE, Cue.BEYOND),
    (Cue.WIDE_STRENGTH, Cue.NEARER),
)
