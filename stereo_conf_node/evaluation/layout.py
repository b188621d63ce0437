"""Which pairs of cues have a table in a newly fitted model.

benchmarks/choose_tables.py chose them one at a time: next comes the pair that would most lower
the loss on scenes that its table was not fitted to. Each table costs a look-up for every cell, so
the lists end where the gains become small. A table can say "a good score counts only with a
margin", which a sum over single cues cannot. The last six of TABLES were added by hand, for edges,
for patterns and for telling a lit frame from an unlit one, in place of the least useful.
"""

from ..backends.cues import Cue

KNOTS = (0, 2, 5, 9, 14, 20, 26, 31)  # closer where most cues' values lie

TABLES = (
    (Cue.MID_SUPPORT, Cue.FAR_AGREEMENT),
    (Cue.MID_SUPPORT, Cue.LIKE_SUPPORT),
    (Cue.LIKE_BEHIND, Cue.TWIN_COST),
    (Cue.NEAR_SUPPORT, Cue.ROW_EVIDENCE),
    (Cue.ROW_TEXTURE, Cue.WIDE_STRENGTH),
    (Cue.LIKENESS, Cue.RESIDUAL),
    (Cue.RATIO, Cue.NEAR_SUPPORT),
    (Cue.IMAGE_EDGE, Cue.FLAW),
    (Cue.RIGHT_SUPPORT, Cue.MID_FAILURES),
    (Cue.FAR_SUPPORT, Cue.FRAME_AT_END),
    (Cue.BRIGHTNESS, Cue.FRAME_COST),
    (Cue.LEFT_SUPPORT, Cue.TWIN_DIP),
    (Cue.BEHIND, Cue.FRAME_STRONG),
    (Cue.RIVAL, Cue.SHARPNESS),
    (Cue.LIKENESS, Cue.FLATNESS),
    (Cue.FAR_REPETITION, Cue.PERIODICITY),
    (Cue.COLUMN_SUPPORT, Cue.TWIN_GREY),
    (Cue.RIGHT_SUPPORT, Cue.TEXTURE_SIDE),
    (Cue.LEFT_SUPPORT, Cue.TEXTURE_SIDE),
    (Cue.PERIODICITY, Cue.UNIQUE_DETAIL),
    (Cue.PERIODICITY, Cue.SLANT),
    (Cue.FAR_REPETITION, Cue.FRAME_STRONG),
    (Cue.FRAME_STRONG, Cue.FRAME_COST),
)

# These say what fusion is for, though some of them matter in few scenes.
CORE_FUSION_TABLES = (
    (Cue.OWN_LEVEL, Cue.COARSE_VOTE),
    (Cue.COARSE_LEVEL, Cue.OWN_VOTE),
    (Cue.COARSE_SAFETY, Cue.GAP),
    (Cue.COARSE_LEVEL, Cue.BEYOND),
    (Cue.COARSE_SAFETY, Cue.COARSE_MISMATCH),
    (Cue.OWN_LEVEL, Cue.ANY_PERIODICITY),
    (Cue.ALIAS_RISK, Cue.TWIN_DIP),
    (Cue.MID_TEXTURE, Cue.COARSE_LEVEL),
    (Cue.TWIN_GREY, Cue.TWIN_MARGIN),
)
FUSION_TABLES = (
    *CORE_FUSION_TABLES,
    (Cue.OWN_LEVEL, Cue.GAP),
    (Cue.SHARPNESS, Cue.FAR_AGREEMENT),
    (Cue.ROUGHNESS, Cue.COARSE_SPREAD),
    (Cue.COARSE_SPREAD, Cue.BEYOND),
    (Cue.WIDE_REPETITION, Cue.NEARER),
    (Cue.ROW_EVIDENCE, Cue.GAP),
    (Cue.RIDGE, Cue.OWN_VOTE),
    (Cue.NEAR_END, Cue.FLATNESS),
    (Cue.ROW_TEXTURE, Cue.FAR_AGREEMENT),
    (Cue.COARSE_LEVEL, Cue.COARSE_SAFETY),
    (Cue.ROUGHNESS, Cue.OWN_VOTE),
)
