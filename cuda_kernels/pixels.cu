// From cells back to pixels. One thread a cell, whose nine grades serve its four pixels.

// A pixel among its four closest cells: its own, the one beside it, the one above or below, and
// the corner.
struct Follower {
  Grade chosen;
  int mismatch;  // in grey, with the handicap
  int pull = 0;  // towards the cells that agree, in shares of a cell step

  INLINE Follower(const Grade (&closest)[4], int grey)
      : chosen(closest[0]), mismatch(__sad(closest[0].grey(), grey, 0)) {
    const int handicaps[] = {0, SIDE_HANDICAP, SIDE_HANDICAP, CORNER_HANDICAP};
    const int shares[] = {OWN_SHARE, SIDE_SHARE, SIDE_SHARE, CORNER_SHARE};
#pragma unroll
    for (int i = 1; i < 4; ++i) {
      const int step = __sad(closest[i].grey(), grey, 0), challenge = step ? step + handicaps[i] : 0;
      if (challenge < mismatch) mismatch = challenge, chosen = closest[i];
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int difference = closest[i].disparity() - chosen.disparity();
      if (u32(difference + BLEND_TOLERANCE) <= 2 * BLEND_TOLERANCE) pull += shares[i] * difference;
    }
  }

  INLINE int steps() const {
    return (chosen.disparity() << PIXEL_SHIFT) + rounded_shift(pull, SHARE_SHIFT - PIXEL_SHIFT);
  }
};

// What the cloud needs of a pixel.
struct Mark {
  using Steps = Field<0, 23>;
  using IsPoint = Field<23, 1>;
  using Confidence = Field<24, 8>;
};

struct Trust {
  u32 cut;
  int farthest, nearest, min_disparity, width;

  // A pixel in column x, with this grade and a disparity of so many pixel steps.
  INLINE bool admits(const Grade& grade, int steps, int x) const {
    const int right_x = x - min_disparity - u32(steps) / PIXEL_STEPS;  // rounded up
    return grade.rank() >= cut && steps >= farthest && steps <= nearest && right_x > 0 &&
           right_x < width;
  }
};

// From SUMMARY_ROWS on, the summary has the points of each row, then the trusted pixels of each
// block.
static_assert(PATCH_WIDTH == 2 * WARP && PATCH_HEIGHT == 2 * TILE_ROWS, "a block is a patch");

struct RowCount {
  using Points = Field<0, 16>;
  using Trusted = Field<16, 16>;
};

KERNEL(TILE_THREADS)
expand(const u8* __restrict__ images, const Grade* __restrict__ grades, u32* summary,
       float* __restrict__ disparities, u8* __restrict__ confidences, u8* __restrict__ trusteds,
       float* __restrict__ depths, float* __restrict__ parallaxes, u32* __restrict__ marks,
       int height, int width, int min_disparity, int farthest, int nearest,
       int cloud_step, float focal_baseline, float cx_offset, int wanted) {
  const Frame frame(height, width);
  const int row = blockIdx.y * TILE_ROWS + threadIdx.y, column = blockIdx.x * WARP + threadIdx.x;
  const Trust trust = {summary[SUMMARY_CUT], farthest, nearest, min_disparity, width};
  Grade around[3][3];
#pragma unroll
  for (int i = 0; i < 9; ++i)
    around[i / 3][i % 3] = fetch(grades, frame.nearest_cell(row + i / 3 - 1, column + i % 3 - 1));

  u32 trusted_count = 0;
#pragma unroll
  for (int down = 0; down < 2; ++down) {
    const int y = 2 * row + down;
    u32 count = 0;
#pragma unroll
    for (int across = 0; across < 2; ++across) {
      const int x = 2 * column + across;
      if (y >= height || x >= width) continue;
      const u32 index = mad16(y, width, x);
      const Follower pixel({around[1][1], around[1][2 * across], around[2 * down][1],
                            around[2 * down][2 * across]},
                           images[index]);
      const int steps = pixel.steps(), confidence = pixel.chosen.confidence();
      const bool trusted = trust.admits(pixel.chosen, steps, x);
      const bool is_point =
          trusted && (cloud_step == 1 || (x % cloud_step == 0 && y % cloud_step == 0));
      count += RowCount::Trusted::put(trusted) | RowCount::Points::put(is_point);

      const float disparity = to_disparity(steps, min_disparity), nan = __int_as_float(0x7fc00000);
      if (wanted & WANT_DISPARITY) disparities[index] = confidence ? disparity : nan;
      if (wanted & WANT_CONFIDENCE) confidences[index] = confidence;
      if (wanted & WANT_TRUSTED) trusteds[index] = trusted;
      if (wanted & WANT_DEPTH)
        depths[index] = trusted ? to_depth(disparity, focal_baseline, cx_offset) : nan;
      if (wanted & WANT_PARALLAX)
        parallaxes[index] = __fadd_rn(confidence ? disparity : min_disparity - 1, -cx_offset);
      if (wanted & WANT_POINTS)
        marks[index] = Mark::Steps::put(steps) | Mark::IsPoint::put(is_point) |
                       Mark::Confidence::put(confidence);
    }
    count = warp_sum(count);
    trusted_count += RowCount::Trusted::of(count);
    if (threadIdx.x == 0 && wanted & WANT_POINTS && count)
      atomicAdd(summary + SUMMARY_ROWS + y, RowCount::Points::of(count));
  }
  const u32 patch = mad16(blockIdx.y, (width + PATCH_WIDTH - 1) / PATCH_WIDTH, blockIdx.x);
  if (threadIdx.x == 0 && trusted_count)
    atomicAdd(summary + SUMMARY_ROWS + height + patch, trusted_count);
}
