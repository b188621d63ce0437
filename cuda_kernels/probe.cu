// The row error at patches spread over the frame. One warp a patch, with two cells for each lane.
// backends/engine.py explains the fields of a Probe.

struct Probe {
  int locked, x, y, disparity, shift, weight, telling;
};

constexpr int PROBE_CELLS = PROBE_SIDE * PROBE_SIDE, LANE_CELLS = PROBE_CELLS / 32;
static_assert(SITES_ACROSS * SITES_DOWN == 32, "a lane for each site");

INLINE int total(int value) { return warp_sum(value); }
INLINE int smooth(const int (&v)[4]) { return v[0] + 3 * (v[1] + v[2]) + v[3]; }
INLINE int slope(const int (&v)[4]) { return v[2] + v[3] - v[0] - v[1]; }

// A lane's share of one image's patch: each cell's 4x4 window, smoothed and differentiated.
struct Patch {
  int value[LANE_CELLS], across[LANE_CELLS], down[LANE_CELLS], twist[LANE_CELLS];

  INLINE void sample(int cell, const u8* __restrict__ window, int width) {
    int smoothed[4], slopes[4];
#pragma unroll
    for (int line = 0; line < 4; ++line, window += width) {
      const int pixels[] = {window[0], window[1], window[2], window[3]};
      smoothed[line] = smooth(pixels), slopes[line] = slope(pixels);
    }
    value[cell] = smooth(smoothed), across[cell] = smooth(slopes);
    down[cell] = slope(smoothed), twist[cell] = slope(slopes);
  }

  // Undoes the image's offset and gain, and returns its contrast.
  INLINE int normalise() {
    centre(value), centre(twist);
    const int contrast = total(centre(across) + centre(down));
    const int gain = (PROBE_CONTRAST << PROBE_GAIN_BITS) / max(contrast, MIN_PROBE_CONTRAST);
    scale(value, gain), scale(across, gain), scale(down, gain), scale(twist, gain);
    return contrast;
  }

  static INLINE int centre(int (&signal)[LANE_CELLS]) {
    static_assert(PROBE_CELLS == 1 << 6, "the mean is a shift, which rounds down");
    const int mean = total(signal[0] + signal[1]) >> 6;
    signal[0] -= mean, signal[1] -= mean;
    return abs(signal[0]) + abs(signal[1]);
  }

  static INLINE void scale(int (&signal)[LANE_CELLS], int gain) {
    for (int& sample : signal) sample = sample * gain >> PROBE_GAIN_BITS;
  }
};

// Along one axis, the cell of a site. Sites are spread evenly over where a patch fits.
INLINE int site(int number, int sites, int cells) {
  return 1 + PROBE_SIDE / 2 + (number * (u32((cells - PROBE_SIDE - 1) << 8) / sites) >> 8);
}

KERNEL(WARP)
probe(const u8* __restrict__ images, const Grade* __restrict__ grades, Probe* __restrict__ probes,
      int height, int width, int min_disparity, int zones_down, int zones_across) {
  const Frame frame(height, width);
  const int lane = threadIdx.x;

  // The site is a confident cell, or else an answered one; of those, the steepest downwards.
  const int site_row = blockIdx.y * SITES_DOWN + lane / SITES_ACROSS;
  const int site_column = blockIdx.x * SITES_ACROSS + lane % SITES_ACROSS;
  int row = site(site_row, zones_down * SITES_DOWN, frame.rows);
  int column = site(site_column, zones_across * SITES_ACROSS, frame.columns);
  const Grade own = fetch(grades, row * frame.columns + column);
  const u8* const above = images + (2 * row - 1) * width + 2 * column;
  const int steepness = abs(above[3 * width] - above[0]);
  const int bonus = own.confidence() >= PROBE_CONFIDENCE ? 512 : own.confidence() ? 256 : 0;
  u32 best = (steepness + bonus) << 8 | lane;
#pragma unroll
  for (int distance = 16; distance; distance /= 2)
    best = max(best, __shfl_xor_sync(ALL_LANES, best, distance));
  row = __shfl_sync(ALL_LANES, row, best % 32), column = __shfl_sync(ALL_LANES, column, best % 32);
  const int central = __shfl_sync(ALL_LANES, u32(own.disparity()), best % 32);

  Patch left, right;
  int fractions[LANE_CELLS];
#pragma unroll
  for (int i = 0; i < LANE_CELLS; ++i) {
    const int cell_row = row - PROBE_SIDE / 2 + (32 * i + lane) / PROBE_SIDE;
    const int cell_column = column - PROBE_SIDE / 2 + lane % PROBE_SIDE;
    int steps = fetch(grades, cell_row * frame.columns + cell_column).disparity();
    if (abs(steps - central) > PROBE_SPREAD) steps = central;
    const int whole = (steps + CELL_STEPS / 2) / CELL_STEPS, x = 2 * cell_column - 1;
    fractions[i] = steps - whole * CELL_STEPS;
    const u8* const line = images + (2 * cell_row - 1) * width;
    left.sample(i, line + x, width);
    const int right_x = min(max(x - min_disparity - whole, 0), width - 4);
    right.sample(i, line + height * width + right_x, width);
  }
  const i64 contrast = min(left.normalise(), MAX_PROBE_CONTRAST);
  right.normalise();

  // One step of Lucas-Kanade in x and y.
  int across_across = 0, across_down = 0, down_down = 0, across_error = 0, down_error = 0;
  int unlikeness = 0, twist = 0;
#pragma unroll
  for (int i = 0; i < LANE_CELLS; ++i) {
    const int across = left.across[i] + right.across[i], down = left.down[i] + right.down[i];
    const int unlike = left.down[i] - right.down[i];
    const int exact = left.value[i] - right.value[i] + (across * fractions[i] >> CELL_SHIFT);
    const int error = min(max(exact, -PROBE_CONTRAST), PROBE_CONTRAST);
    across_across += across * across, across_down += across * down, down_down += down * down;
    across_error += across * error, down_error += down * error;
    unlikeness += unlike * unlike, twist += left.twist[i] * left.twist[i];
  }
  const i64 xx = total(across_across) + 1, xy = total(across_down), yy = total(down_down);
  const i64 xe = total(across_error), ye = total(down_error);
  const i64 mismatch = total(unlikeness), noise = total(twist);
  if (lane) return;

  const u64 determinant = xx * yy - xy * xy;
  const i64 agreement = determinant / xx;  // less what a shift in x explains
  const i64 pull = xx * ye - xy * xe, energy = agreement + mismatch;
  const u64 size = u64(pull < 0 ? -pull : pull) / (determinant / SHIFT_STEPS + 1);
  const int x = 2 * column - min_disparity - central / CELL_STEPS - width / 2;
  const int y = 2 * row - height / 2;
  Probe result = {0, x, y, central / CELL_STEPS, 0, 0, 1};
  if (best >> 8 < 256) {
    result.telling = 0;  // no site has an answer: the zone is out of view
  } else if (agreement > LOCK_RATIO * mismatch && size <= MAX_SHIFT) {
    result.locked = 1;
    result.shift = pull < 0 ? -int(size) : int(size);
    result.weight = u64(PROBE_WEIGHT * agreement) / u64(agreement + MISMATCH_PENALTY * mismatch);
  } else {
    const i64 least = energy > TEXTURE_RATIO * noise ? FAINT_TEXTURE : STRONG_TEXTURE;
    result.telling = energy * contrast * contrast > least * least * PROBE_CONTRAST * PROBE_CONTRAST;
  }
  probes[blockIdx.y * zones_across + blockIdx.x] = result;
}
