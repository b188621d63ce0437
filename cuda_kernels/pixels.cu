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
  int horizon, farthest, nearest, min_disparity, width;
  const u8* mask;
  int mask_pitch;  // 0 where there is no mask

  // A pixel with this grade and a disparity of so many pixel steps. It needs that bit of the mask.
  INLINE bool is_sure(const Grade& grade, int steps, int x, int y, u32 bit) const {
    if (mask_pitch && !(__ldg(mask + mad16(y, mask_pitch, x)) & bit)) return false;
    const int right_x = x - min_disparity - u32(steps) / PIXEL_STEPS;  // rounded up
    return grade.rank() >= cut && steps >= horizon && right_x > 0 && right_x < width;
  }

  INLINE bool is_in_range(int steps) const { return steps >= farthest && steps <= nearest; }
};

// From SUMMARY_ROWS on, the summary has the points of each row, then each block's sure pixels (LOW)
// and trusted ones (HIGH).
static_assert(PATCH_WIDTH == 2 * WARP && PATCH_HEIGHT == 2 * TILE_ROWS, "a block is a patch");

struct RowCount {
  using Points = Field<0, 8>;
  using Sure = Field<8, 8>;
  using Trusted = Field<16, 8>;
};

KERNEL(TILE_THREADS)
expand(const u8* __restrict__ images, const Grade* __restrict__ grades, u32* summary,
       float* __restrict__ disparities, u8* __restrict__ confidences, u8* __restrict__ trusteds,
       float* __restrict__ depths, float* __restrict__ parallaxes,
       u8* __restrict__ left_image, u32* __restrict__ marks, const u8* __restrict__ mask,
       int mask_pitch, int horizon, int farthest, int nearest, int height, int width,
       int min_disparity, int cloud_step, float focal_baseline, float cx_offset, int wanted) {
  const Frame frame(height, width);
  const int row = blockIdx.y * TILE_ROWS + threadIdx.y, column = blockIdx.x * WARP + threadIdx.x;
  const u32 cut = summary[SUMMARY_CUT];
  const Trust trust = {cut, horizon, farthest, nearest, min_disparity, width, mask, mask_pitch};
  Grade around[3][3];
#pragma unroll
  for (int i = 0; i < 9; ++i)
    around[i / 3][i % 3] = fetch(grades, frame.nearest_cell(row + i / 3 - 1, column + i % 3 - 1));

  u32 in_patch = 0;
#pragma unroll
  for (int down = 0; down < 2; ++down) {
    const int y = 2 * row + down;
    u32 count = 0;
#pragma unroll
    for (int across = 0; across < 2; ++across) {
      const int x = 2 * column + across;
      if (y >= height || x >= width) continue;
      const u32 index = mad16(y, width, x), grey = images[index];
      const Follower pixel({around[1][1], around[1][2 * across], around[2 * down][1],
                            around[2 * down][2 * across]},
                           grey);
      const int steps = pixel.steps(), confidence = pixel.chosen.confidence();
      const bool sure = trust.is_sure(pixel.chosen, steps, x, y, OPEN_PIXEL);
      const bool trusted = sure && trust.is_in_range(steps);
      const bool is_point =
          trusted && (cloud_step == 1 || (x % cloud_step == 0 && y % cloud_step == 0));
      count += RowCount::Points::put(is_point) | RowCount::Sure::put(sure) |
               RowCount::Trusted::put(trusted);

      const float disparity = to_disparity(steps, min_disparity), nan = __int_as_float(0x7fc00000);
      if (wanted & WANT_DISPARITY) disparities[index] = confidence ? disparity : nan;
      if (wanted & WANT_CONFIDENCE) confidences[index] = confidence;
      if (wanted & WANT_TRUSTED) trusteds[index] = trusted;
      if (wanted & WANT_DEPTH) {
        const float infinity = __int_as_float(0x7f800000);
        const float otherwise = !sure ? nan : steps < farthest ? infinity : -infinity;
        depths[index] = trusted ? to_depth(disparity, focal_baseline, cx_offset) : otherwise;
      }
      if (wanted & WANT_LEFT_IMAGE) left_image[index] = grey;
      if (wanted & WANT_PARALLAX)
        parallaxes[index] = __fadd_rn(confidence ? disparity : min_disparity - 1, -cx_offset);
      if (wanted & WANT_POINTS)
        marks[index] = Mark::Steps::put(steps) | Mark::IsPoint::put(is_point) |
                       Mark::Confidence::put(confidence);
    }
    count = warp_sum(count);
    in_patch += pack_halves(RowCount::Sure::of(count), RowCount::Trusted::of(count));
    if (threadIdx.x == 0 && wanted & WANT_POINTS && count)
      atomicAdd(summary + SUMMARY_ROWS + y, RowCount::Points::of(count));
  }
  const u32 patch = mad16(blockIdx.y, (width + PATCH_WIDTH - 1) / PATCH_WIDTH, blockIdx.x);
  if (threadIdx.x == 0 && in_patch) atomicAdd(summary + SUMMARY_ROWS + height + patch, in_patch);
}
