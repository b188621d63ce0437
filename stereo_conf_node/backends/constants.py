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
CELL_BITS = 6
CELL_STEPS = 1 << CELL_BITS
PIXEL_STEPS = 256

# A cell's flags.
REVERSE_FAILED = 1
AT_NEAR_END = 2
CAPPED = 4
UNANSWERED = 8
FLAT = 16

MAX_STRENGTH = 63
STRONG = 16  # cells of this strength measure the frame's noise
MAX_RESIDUAL = 63
MAX_TEXTURE = 31
MAX_REPETITION = 31
MAX_SLIP_COST = 12 * AGGREGATED_BIT  # on the finest textures a slip is as bad as any mismatch
RIVAL_DISTANCE = 2  # claims on one right pixel that differ by more come from two surfaces

# Two cells agree within a pixel, plus what a slanted surface adds for each cell between them.
SLANT_ACROSS = 13
SLANT_DOWN = 28
FLOOR_LEAN = 12  # the vertical allowance is centred on this slope, as floors come nearer downwards
LIKENESS_RANGE = 16  # grey levels

# The spacing, in cells, of the 5x5 grids that cues are summed over.
MID_STRIDE = 2
FAR_STRIDE = 5
WIDE_STRIDE = 12
LINE_REACH = 6  # samples each way along a row or a column

CUE_LEVELS = 32
MIN_EVIDENCE = 260  # support plus texture; noise alone reaches less, even where it seems to match

# The model's tables add up to a logit in 1/LOGIT_STEPS, which falls into a level. Level 0
# means no answer. A rank is a level with a dither below it, which spreads ties over the image.
LOGIT_STEPS = 256
LOGIT_SHIFT = 4
LEVELS = 256
EVEN_LEVEL = 80  # a probability of one half
DOUBTFUL_LEVEL = 102  # 0.8: for repetitive texture, and below MIN_EVIDENCE
CAPPED_LEVEL = 70  # 0.35
BLANK_LEVEL = 1
DITHERS = 16
RANKS = LEVELS * DITHERS

# A pixel follows the nearest in grey of its four closest cells, plus these handicaps. The
# very same grey has none, so that a flat patch keeps all of its pixels.
SIDE_HANDICAP = 2
CORNER_HANDICAP = 3
BLEND_TOLERANCE = 80  # cell steps

# Sums over a frame, followed by the histogram of ranks.
TALLY_STRONG = 0
TALLY_STRONG_COST = 1
TALLY_NEAR_END = 2
TALLY_HISTOGRAM = 3
