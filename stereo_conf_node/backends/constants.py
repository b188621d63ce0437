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
OUTBID = 2  # another surface has a stronger claim on its right pixels
FLAT = 4  # none of its pixels has a brighter neighbour

# A cell's record. Costs drop the vertical filters' gain, and are then those of one cell.
COST_SHIFT = 8
RATIO_SCALE = 128  # a peak ratio of one: the winner costs nothing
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

# The network; see network.py. A layer's output is (weights . inputs + bias) >> WEIGHT_SHIFT,
# clamped to an activation.
GROUP = 4  # channels in a word
MAX_ACTIVATION = 127
MAX_WEIGHT = 127
MAX_BIAS = 1 << 21  # every sum then stays exact in a float32
WEIGHT_SHIFT = 6
EVIDENCE_GROUPS, CANDIDATE_GROUPS = 8, 6  # of features
NEAR_REACH, FAR_REACH = 3, 7  # cells; the evidence looks so far each way, and at its neighbours
MAX_RAW_COST = 112  # as a feature; MAX_ACTIVATION means that the match is off the image
BEYOND_ZERO = 16  # pixels

# The search's answer becomes about the mean of six opposite pairs of cells around it, of those
# that are in line with it. The limits are in cell steps.
SMOOTHING_GAIN, SMOOTHING_SHIFT = 5, 6
MAX_BEND, MAX_RISE = 96, 320

# A head's outputs. The level and the keep score are the best candidate's score, plus their own
# output less HEAD_ZERO.
CHOICES = 5
HEAD_SCORES, HEAD_SHARES, HEAD_LEVEL, HEAD_KEEP = 0, CHOICES, 2 * CHOICES, 2 * CHOICES + 1
HEAD_GROUPS = 3
HEAD_ZERO = 64

# A level is a logit, in 1/LOGIT_STEPS from EVEN_LEVEL; 0 means no answer. The keep score is a
# level too: from EVEN_LEVEL on, keeping the point is expected to do more good than harm. Below it,
# an answer counts as an even chance at most.
LEVELS = MAX_ACTIVATION + 1
LOGIT_STEPS = 8
EVEN_LEVEL = 48
# An ordinary point's keep score lies this far below its level, as a small error costs three times
# what a hole does. A higher one, as on a thin thing, makes a point sure sooner.
SLIP_LEVELS = 9
FAR_END = CELL_STEPS // 2  # a smaller answer rounds to the lowest disparity that is searched
# A rank is a keep score with a dither below it, which spreads ties over the image. Ranks below
# DITHERS are never trusted, and those from SURE_RANK on always are.
DITHERS = 16
DITHER_ACROSS, DITHER_DOWN = 7, 11  # odd and unlike, so that neighbours get distant dithers
SURE_RANK = LEVELS * DITHERS
RANKS = 2 * SURE_RANK

# A pixel follows the nearest in grey of its four closest cells, plus these handicaps. The
# very same grey has none, so that a flat patch keeps all of its pixels.
SIDE_HANDICAP = 2
CORNER_HANDICAP = 3
# It then blends with those that agree, by bilinear shares of 16.
OWN_SHARE, SIDE_SHARE, CORNER_SHARE = 9, 3, 1
SHARE_SHIFT = 4
BLEND_TOLERANCE = 80  # cell steps

# A *sure* pixel is one that is trusted, or would be but for min_depth or max_depth. They are
# counted in patches, to tell where the frame is blind.
PATCH_WIDTH, PATCH_HEIGHT = 64, 16
# A mask's bits for each pixel: it may be trusted, and so may all of its cell.
OPEN_PIXEL, OPEN_CELL = 1, 2

# The map's cloud: trusted cells fall into the bins of a `Grid`, and each bin gives their centroid.
SLICE_SHIFT = 2  # bits that a cell's disparity drops to look up its slice
TILE_SCALE_BITS = 15
MAX_TILE = 60  # cells a side, so that a bin's count fits COUNT_BITS
COUNT_BITS = 12
MAX_BINS = 1 << 21  # of 16 bytes
MAP_POINTS = 10000
NEAR_POINTS = 7000  # of too many points, these nearest stay, and the rest are thinned evenly
