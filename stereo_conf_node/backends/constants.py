"""The algorithm's numbers. The CPU kernels import them; the CUDA kernels get them as macros.

A *cell* is 2x2 pixels. A *candidate* is one disparity of one cell, numbered from the largest
disparity down. A *slot* is the right-image column that a candidate points at, shifted so that
slot = 2 x the cell's column + candidate.
"""

# Resampling: a mesh gives the source of every MESH_STEP-th pixel, in 1/MESH_UNITS px. Sources
# between its nodes are interpolated, and rounded to 1/SOURCE_STEPS px.
MESH_STEP = 8
MESH_UNITS = 256
SOURCE_BITS = 5
SOURCE_STEPS = 1 << SOURCE_BITS
SOURCE_SHIFT = 9  # from MESH_UNITS x MESH_STEP x MESH_STEP to SOURCE_STEPS
# A left image that stays in place is blurred as much as interpolating blurs the right: for a
# fraction f, each neighbour in its column gets f (1 - f) / 2. This shift makes that 256ths.
SOFTENING_SHIFT = 3

# A probe measures the row error on a square of cells, at the best of the sites in its zone.
PROBE_SIDE = 8
SITES_ACROSS = 8
SITES_DOWN = 4
PROBE_CONFIDENCE = 128  # sites with this confidence byte come first
PROBE_SPREAD = 128  # cell steps; a cell further from the site's disparity takes the site's
PROBE_CONTRAST = 4096  # what each image's absolute gradients are scaled to add up to
PROBE_GAIN_BITS = 12
MIN_PROBE_CONTRAST, MAX_PROBE_CONTRAST = 256, 1 << 16  # these keep the products from overflowing
SHIFT_STEPS = 256  # in one pixel of row error
MAX_SHIFT = 307  # one step of Lucas-Kanade reaches no further
# Agreement and mismatch are the energies of the sum and the difference of both patches' vertical
# gradients. A ratio of 5 is a correlation of 2/3.
LOCK_RATIO = 5
PROBE_WEIGHT = 256
MISMATCH_PENALTY = 25  # the weight halves where the mismatch is this many times below the agreement
# Together they are 20 times the energy of the mixed derivative in noise, and far more in texture.
TEXTURE_RATIO = 36
# Their root, before scaling. A patch is plain below the first; above the second it is textured
# however fine, as that would take sensor noise of about 7 grey levels.
FAINT_TEXTURE, STRONG_TEXTURE = 200, 1200

# Descriptor: a blur of [1 BLUR_ACROSS 1] by [1 BLUR_DOWN 1], then a 16-bit census.
BLUR_ACROSS = 14
BLUR_DOWN = 4
CENSUS_REACH = 2  # pixels
CENSUS_OFFSETS = tuple(
    (dy, dx)
    for dy in range(-CENSUS_REACH, CENSUS_REACH + 1)
    for dx in range(-CENSUS_REACH, CENSUS_REACH + 1)
    if abs(dy) + abs(dx) == 1 or ((dy or dx) and (dy + dx) % 2 == 0)
)
CENSUS_BITS = len(CENSUS_OFFSETS)
# A cell's gradient is the sum of its four pixels' central differences.
SLOPE_SHIFT = 2  # bits that each blurred pixel drops first, so that the sum fits 16 bits
GRADIENT_SHIFT = 3  # bits that the sum drops: a ramp of one grey level a pixel then gives 24

# Cost: both terms are truncated, so that a mismatch says no more than "not here".
COST_PER_BIT = 3
MAX_BITS = 32
MAX_GRADIENT_COST = 36
OFF_IMAGE_COST = 96

# Aggregation: two vertical 3-tap filters (neighbours 1 and 2 cells away), then a recursive
# filter leftwards and rightwards.
VERTICAL_WEIGHT_SUM = 16
VERTICAL_REACH = 3
AGGREGATED_BIT = COST_PER_BIT * VERTICAL_WEIGHT_SUM**2  # one differing bit, after aggregation
BORDER_COST = OFF_IMAGE_COST * VERTICAL_WEIGHT_SUM**2  # what the recursive filter starts from
MAX_AGGREGATED_COST = (COST_PER_BIT * MAX_BITS + MAX_GRADIENT_COST) * VERTICAL_WEIGHT_SUM**2
NO_COST = 0xFFFF
GREY_LEVELS = 256  # a filter has a weight for each step in grey
FULL_WEIGHT = 0xFFFF  # the recursive filter's two weights add up to this, in 1/65536

# A key is cost x KEY_SCALE + candidate, so that ties break alike in any order of reduction.
KEY_BITS = 8
KEY_SCALE = 1 << KEY_BITS
NO_KEY = 0xFFFFFFFF

# Fixed-point steps in one pixel of disparity.
CELL_SHIFT = 6
CELL_STEPS = 1 << CELL_SHIFT
PIXEL_SHIFT = 2
PIXEL_STEPS = CELL_STEPS << PIXEL_SHIFT

# Each scale halves the one before it, through a filter of [1 3 3 1] both ways. A plain mean
# would let fine stripes through as coarse ones.
MAX_SCALES = 3
SHRINK_INNER = 3
SHRINK_SHIFT = 6  # the weights add up to 64
# At a quarter of the size, rounding would lose the faint texture that the filter has freed from
# noise. So a pixel's departure from the 8x8 around it is first multiplied, up to a limit.
BOOSTED_SCALE = 2
BOOST_SIDE = 8
BOOST_GAIN = 4
MAX_BOOST = 8 << SHRINK_SHIFT  # eight grey levels

# A cell's flags.
REVERSE_FAILED = 1
AT_NEAR_END = 2
CAPPED = 4  # the reverse match failed, or the winner is at an end of the range
UNANSWERED = 8
FLAT = 16

# A cell's record. Costs drop the vertical filters' gain, and are then those of one cell.
COST_SHIFT = 8
RATIO_SCALE = 128  # a peak ratio of one: the winner costs nothing
MAX_STRENGTH = 63
STRONG = 16  # cells of this strength measure the frame's noise
MAX_RESIDUAL = 63
TEXTURE_SHIFT = 3  # a ramp of one grey level a pixel then has a texture of 3
MAX_TEXTURE = 31
MAX_REPETITION = 31
MAX_SLIP_COST = 12 * AGGREGATED_BIT  # on the finest textures a slip is as bad as any mismatch
RIVAL_DISTANCE = 2  # claims on one right pixel that differ by more come from two surfaces
# A cell's evidence is how much more it alone, unfiltered, would pay on both sides of the winner.
EVIDENCE_REACH = 3  # candidates
NO_EVIDENCE = 2  # below this the cell contradicts the winner
EVIDENCE_SHIFT = 4
MAX_EVIDENCE = 15

# Twins: a strip of the left image is compared with its own row at each of 32 shifts of a cell.
STRIP_CELLS = 16
STRIP_ROWS = 4  # cell rows that one strip stands for
TWIN_SHIFTS = 32
PERIODIC_SCALE = 200  # of a strip that repeats exactly, and of one whose detail never does
DETAIL_ROWS = 2  # a cell's detail is its grey less that of the cell so far above
DETAIL_NOISE = 4  # keeps a strip with next to no detail away from both ends of the scale

# Two cells agree within a pixel, plus what a slanted surface adds for each cell between them.
SLANT_ACROSS = 13
SLANT_DOWN = 28
FLOOR_LEAN = 12  # the vertical allowance is centred on this slope, as floors come nearer downwards
LIKENESS_SHIFT = 4
LIKENESS_RANGE = 1 << LIKENESS_SHIFT  # grey levels

# The spacing, in cells, of the 5x5 grids that cues are summed over.
GRID_CELLS = 25
MID_STRIDE = 2
FAR_STRIDE = 5
WIDE_STRIDE = 12
LINE_REACH = 6  # samples each way along a row or a column
SIDE_REACH = 3  # of those, for the cue TEXTURE_SIDE
RIDGE_NEAR, RIDGE_FAR = 3, 6  # two looks to each side, as one may fall in the ridge's shadow

# A disparity becomes about the mean of those around it that agree: NEAR_GAIN / 2**GAIN_SHIFT is
# near 1/9, for its neighbours. A blunt minimum is noisy, and takes MID_GAIN (1/25) of the mid grid.
NEAR_GAIN = 14
MID_GAIN = 5
GAIN_SHIFT = 7
BLUNT = 6  # a level of the cue SHARPNESS
MAX_BEND = 96  # cell steps by which two opposite cells may fail to be in line with their centre

# A cue's level is its value x (65535 // its full scale) >> CUE_SHIFT.
CUE_BITS = 5
CUE_LEVELS = 1 << CUE_BITS
CUE_SHIFT = 16 - CUE_BITS
# Cues that can be negative start this far up their scale.
RIDGE_ZERO = CELL_STEPS
TEXTURE_SIDE_ZERO = 18
TWIN_MARGIN_ZERO = 400
ALIAS_RISK_ZERO = 100
NEARER_ZERO = 6 * CELL_STEPS
BEYOND_ZERO = 4  # pixels
VOTE_ZERO = 24
LEVEL_CUE_ZERO = 24  # a probability of 0.03
FRAME_SHARE_SCALE = 256
TWIN_GAIN, TWIN_GAIN_SHIFT = 11, 3  # near 25/18: nine strips' costs against half of 25 cells'
ROW_GAIN_SHIFT = 2  # near 6/25: the other way, against three strips'
# The cue FLAW's levels, which lie on the model's knots.
FLAW_BLANK, FLAW_CAPPED, FLAW_UNANSWERED = 2, 5, 9

# The model's tables add up to a logit in 1/LOGIT_STEPS, which falls into a level. Level 0
# means no answer. A rank is a level with a dither below it, which spreads ties over the image.
LOGIT_STEPS = 256
LOGIT_SHIFT = 4
MAX_LOGIT = 4096  # beyond every level; it leaves room in 16 bits for the fusion's correction
HEAD_ZERO = 0x8000  # logits are stored above this, so that those of an entry add up in one word
LEVELS = 256
EVEN_LEVEL = 80  # a probability of one half, and the highest rank of an unproven answer
BLANK_LEVEL = 1  # the rank of a flat patch, which no setting trusts
DITHERS = 16
DITHER_ACROSS, DITHER_DOWN = 7, 11  # odd and unlike, so that neighbours get distant dithers
RANKS = LEVELS * DITHERS

# Fusion: a cell keeps its own answer, or inherits the next coarser scale's.
SAME_ANSWER = 96  # cell steps
SILENT_VOTE = 8  # an answer whose level, as a cue, is no higher says nothing about the other
INHERIT_MARGIN = 8  # levels: of two answers that are about as likely, the finer is more exact
# An answer's safety is the level of its being no ghost; see evaluation/training.py.
PROVEN_SAFETY = 92  # 0.68
# Shrinking loses the detail that tells a pattern's aliases apart, so there inheriting needs more.
PERIODIC = 26  # a level of the cue ANY_PERIODICITY
PERIODIC_SAFETY = 124  # 0.94
# A cell's hint to the next finer scale: where three cues' levels and a flag lie in its 16 bits.
# An unsound answer is blank or capped, and stays out of the cloud when it is inherited.
HINT_LEVEL, HINT_SAFETY, HINT_PERIODICITY, HINT_UNSOUND = range(0, 4 * CUE_BITS, CUE_BITS)
# Ridges are spared, as are plain or near surfaces that a coarser scale answered: `sure_confidence`
# asks less of them. A ridge's few cells cannot show as much safety, and its background often wins
# their reverse match. So it is proven by less, and outside a pattern needs no proof.
# These limits are levels of the cues that they name.
SPARED_RIDGE = 13  # RIDGE: about 2 px nearer than both sides
RIDGE_TEXTURE = 2  # ROW_TEXTURE: with no edge to see, a ridge is a speck of noise
SINGLE_RIDGE = 20  # ANY_PERIODICITY: from here on, it may be one of a pattern's aliases
RIDGE_SUPPORT = 1  # MID_SUPPORT
LONE_RIDGE_SUPPORT = 4  # with no coarser answer, it may be a speck on something too near
PLAIN_TEXTURE = 1  # MID_TEXTURE
PLAIN_LEVEL = 14  # COARSE_LEVEL: chance matches in noise stay below it
IN_RANGE = 1  # BEYOND: nearer than that, no full-size answer could object
# And these are levels of a probability.
PLAIN_CONFIDENCE = 93  # 0.69
RIDGE_SAFETY, NEAR_SAFETY = 66, 126  # 0.3 and 0.95
SPARED_LEVELS = 30  # about a sixth of the odds

# A pixel follows the nearest in grey of its four closest cells, plus these handicaps. The
# very same grey has none, so that a flat patch keeps all of its pixels.
SIDE_HANDICAP = 2
CORNER_HANDICAP = 3
# It then blends with those that agree, by bilinear shares of 16.
OWN_SHARE, SIDE_SHARE, CORNER_SHARE = 9, 3, 1
SHARE_SHIFT = 4
BLEND_TOLERANCE = 80  # cell steps

# Trusted pixels are counted in patches, to tell where the frame is blind.
PATCH_WIDTH, PATCH_HEIGHT = 64, 16

# The map's cloud: trusted cells fall into the bins of a `Grid`, and each bin gives their centroid.
SLICE_SHIFT = 2  # bits that a cell's disparity drops to look up its slice
TILE_SCALE_BITS = 15
MAX_TILE = 60  # cells a side, so that a bin's count fits COUNT_BITS
COUNT_BITS = 12
MAX_BINS = 1 << 21  # of 16 bytes
MAP_POINTS = 10000
NEAR_POINTS = 7000  # of too many points, these nearest stay, and the rest are thinned evenly

# Sums over a frame, followed by the histogram of ranks.
TALLY_STRONG = 0
TALLY_STRONG_COST = 1
TALLY_NEAR_END = 2
TALLY_HISTOGRAM = 3
