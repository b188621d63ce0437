// The matching cost and its vertical filters, fused so that the volume is written once. A block
// takes one slice of a tile's cells and walks down a band of rows, which it stages in shared
// memory a few at a time. A thread takes a run of candidates of one cell, two in each word.

constexpr int RUN_PAIRS = RUN / 2;
constexpr int RUNS = SLICE / RUN;
constexpr int STAGED_ROWS = RUNS;               // a warp stages each
constexpr int SLOT_PAIRS = TILE + SLICE_PAIRS;  // that a tile's slice can point at
static_assert(COLUMN_THREADS == RUNS * TILE, "a thread for each run of each cell");
static_assert(VERTICAL_REACH == 3, "one filter reaches one row, and the other two");
static_assert(STAGED_ROWS % 2 == 0, "the rows of one parity keep their filter");

struct __align__(16) LeftCell {
  u32 census[2];  // of each of its columns
  int gradient;
  u32 weights;  // towards the cell above (LOW), and between the cells 1 and 3 above (HIGH)
};

// The cells at two neighbouring slots, which share a column.
struct __align__(16) RightCells {
  u32 census[3];
  u32 gradients;
};

struct __align__(16) Run {
  u32 pairs[RUN_PAIRS];
};

// A filter of three taps, fed one row at a time. Two rows pull on each other with the same
// weight, so each product serves twice. The halves borrow from each other, and pay back in the sum.
struct ThreeTaps {
  u32 centre = 0, unfinished = 0;

  // Gives the filtered row above `below`.
  template <Half WEIGHT>
  INLINE u32 next(u32 below, u32 weights) {
    const u32 pull = (below - centre) * half_of<WEIGHT>(weights), filtered = unfinished + pull;
    centre = below;
    unfinished = VERTICAL_WEIGHT_SUM * below - pull;
    return filtered;
  }
};

template <Half CANDIDATE>
INLINE u32 match_cost(const LeftCell& left, const RightCells& right) {
  const int bits = capped_sum(__popc(left.census[0] ^ right.census[CANDIDATE]),
                              __popc(left.census[1] ^ right.census[CANDIDATE + 1]), MAX_BITS);
  const int step = capped_distance<CANDIDATE>(left.gradient, right.gradients, MAX_GRADIENT_COST);
  return mad16(bits, COST_PER_BIT, step);
}

struct Descriptors {
  const u64* words;
  const short* gradients;
  const u8* greys;
};

// Above and below the frame, the two sides differ in every bit and not at all in gradient.
static_assert(OFF_IMAGE_COST == COST_PER_BIT * MAX_BITS, "that is the cost of such rows");

INLINE LeftCell left_cell(const Frame& frame, Descriptors from, const u16* weights, int row,
                          int column) {
  const u32 top = frame.left_descriptor(-VERTICAL_REACH, min(column, frame.columns - 1));
  const auto above = [&](int rows) {
    return mad16(max(row + VERTICAL_REACH - rows, 0), frame.slots / 2, top);
  };
  const auto grey = [&](int rows) { return __ldg(from.greys + above(rows)); };
  const u32 near_step = __sad(grey(0), grey(1), 0), far_step = __sad(grey(1), grey(3), 0);
  const u64 word = __ldg(from.words + above(0));
  const int gradient = __ldg(from.gradients + above(0));
  const u32 both_weights = pack_halves(weights[near_step], weights[far_step]);
  if (u32(row) >= u32(frame.rows)) return {{0, 0}, 0, both_weights};
  return {{u32(word >> 32), u32(word)}, gradient, both_weights};
}

INLINE RightCells right_cells(const Frame& frame, Descriptors from, int row, int slot_pair) {
  const u32 pairs = frame.slots / 2;
  const u32 at = mad16(row + VERTICAL_REACH, pairs, min(u32(slot_pair), pairs - 1));
  const uint4 words = __ldg(reinterpret_cast<const uint4*>(from.words) + at);
  const u32 gradients = __ldg(reinterpret_cast<const u32*>(from.gradients) + at);
  if (u32(row) >= u32(frame.rows)) return {{~0u, ~0u, ~0u}, 0};
  return {{words.y, words.x, words.z}, gradients};  // a word's first column is its upper half
}

// Ones in the half of each slot that lies on the image.
INLINE u32 on_image_mask(const Frame& frame, Descriptors from, int slot_pair) {
  const u32 gradients = right_cells(frame, from, 0, slot_pair).gradients;
  return (half_of<LOW>(gradients) == OFF_IMAGE ? 0 : 0x0000ffff) |
         (half_of<HIGH>(gradients) == OFF_IMAGE ? 0 : 0xffff0000);
}

KERNEL(COLUMN_THREADS)
filter_columns(const u64* __restrict__ words, const short* __restrict__ gradients,
               const u8* __restrict__ greys, const u16* __restrict__ weights,
               u32* __restrict__ volume, int height, int width, int band_rows) {
  __shared__ LeftCell lefts[STAGED_ROWS][TILE];
  __shared__ RightCells rights[STAGED_ROWS][SLOT_PAIRS];
  __shared__ u16 vertical_weights[GREY_LEVELS];
  const Frame frame(height, width);
  const Descriptors from = {words, gradients, greys};
  const int first_column = blockIdx.x * TILE, first_pair = blockIdx.z * SLICE_PAIRS;
  const int start = blockIdx.y * band_rows, stop = min(start + band_rows, frame.rows);
  const u32 warp = threadIdx.x / WARP, lane = threadIdx.x % WARP;

  // Neighbouring threads read neighbouring slots, so that they meet in no bank.
  const u32 cell = threadIdx.x / (RUN_PAIRS * RUNS) * RUN_PAIRS + threadIdx.x % RUN_PAIRS;
  const u32 pair = threadIdx.x / RUN_PAIRS % RUNS * RUN_PAIRS;
  const bool inside = int(first_column + cell) < frame.columns;
  Run* out = reinterpret_cast<Run*>(volume + start * frame.volume_pitch +
                                    (first_column + cell) * CURVE_PAIRS + first_pair + pair);

  u32 on_image[RUN_PAIRS];
  ThreeTaps near[RUN_PAIRS], far[2][RUN_PAIRS];  // the far filter skips a row, so there are two
#pragma unroll
  for (int k = 0; k < RUN_PAIRS; ++k)
    on_image[k] = on_image_mask(frame, from, first_column + cell + first_pair + pair + k);

  for (int i = threadIdx.x; i < GREY_LEVELS; i += COLUMN_THREADS) vertical_weights[i] = weights[i];
  __syncthreads();

  const int end = stop + VERTICAL_REACH;
#pragma unroll 1
  for (int first = start - VERTICAL_REACH; first < end; first += STAGED_ROWS) {
    const int row = min(first + int(warp), end - 1), slot_pair = first_column + first_pair + lane;
    const RightCells right = right_cells(frame, from, row, slot_pair);
    const RightCells further = right_cells(frame, from, row, slot_pair + WARP);
    const LeftCell left = left_cell(frame, from, vertical_weights, row, first_column + lane);
    __syncthreads();
    lefts[warp][lane] = left;
    rights[warp][lane] = right;
    if (WARP + lane < SLOT_PAIRS) rights[warp][WARP + lane] = further;
    __syncthreads();

    const int count = inside ? min(end - first, STAGED_ROWS) : 0;
#pragma unroll 1
    for (int done = 0; done < count; done += 2)
#pragma unroll
      for (int parity = 0; parity < 2; ++parity) {
        const LeftCell ours = lefts[done + parity][cell];
        Run run;
#pragma unroll
        for (int k = 0; k < RUN_PAIRS; ++k) {
          const RightCells theirs = rights[done + parity][cell + pair + k];
          const u32 even = match_cost<LOW>(ours, theirs), odd = match_cost<HIGH>(ours, theirs);
          const u32 costs =
              select_bits(on_image[k], pack_halves(even, odd), in_both_halves(OFF_IMAGE_COST));
          const u32 filtered = near[k].next<LOW>(costs, ours.weights);
          run.pairs[k] = far[parity][k].next<HIGH>(filtered, ours.weights);
        }
        const int finished_row = first + done + parity - VERTICAL_REACH;
        if (u32(finished_row - start) < u32(stop - start)) {
          *out = run;
          out = bytes_on(out, sizeof(u32) * frame.volume_pitch);
        }
      }
  }
}
