// From cells back to pixels. One thread a pixel. counts[1 + y] gets a row's trusted pixels in
// its upper half and its points in the lower.

// What the cloud needs of a pixel.
struct __align__(4) Mark {
  u16 steps;
  u8 confidence, is_point;
};

KERNEL(TILE_THREADS)
expand(const u8* __restrict__ images, const Grade* __restrict__ grades, u32* counts,
       float* __restrict__ disparities, u8* __restrict__ confidences, u8* __restrict__ trusteds,
       float* __restrict__ depths, Mark* __restrict__ marks, int height, int width,
       int min_disparity, int farthest, int nearest, int cloud_step, float focal_baseline,
       float cx_offset, int wanted) {
  const Frame frame(height, width);
  const int y = blockIdx.y * TILE_ROWS + threadIdx.y, x = blockIdx.x * 32 + threadIdx.x;
  bool trusted = false, is_point = false;

  if (y < height && x < width) {
    const int index = y * width + x, grey = images[index];
    const int handicaps[] = {0, SIDE_HANDICAP, SIDE_HANDICAP, CORNER_HANDICAP};
    const int shares[] = {9, 3, 3, 1};
    Grade closest[4], chosen = {};
    int mismatch = 256;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = y / 2 + i / 2 * (2 * (y % 2) - 1), column = x / 2 + i % 2 * (2 * (x % 2) - 1);
      closest[i] = fetch(grades, frame.nearest_cell(row, column));
      const int step = abs(int(closest[i].grey) - grey), challenge = step ? step + handicaps[i] : 0;
      if (challenge < mismatch) mismatch = challenge, chosen = closest[i];
    }
    int pull = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int difference = int(closest[i].disparity) - int(chosen.disparity);
      if (abs(difference) <= BLEND_TOLERANCE) pull += shares[i] * difference;
    }
    const int steps = int(chosen.disparity) * (PIXEL_STEPS / CELL_STEPS) + ((pull + 2) >> 2);
    const int right_x = x - min_disparity - (steps >> 8);  // rounded up
    trusted = chosen.rank >= counts[0] && steps >= farthest && steps <= nearest && right_x > 0 &&
              right_x < width;
    is_point = trusted && (cloud_step == 1 || (x % cloud_step == 0 && y % cloud_step == 0));

    const float disparity = to_disparity(steps, min_disparity), nan = __int_as_float(0x7fc00000);
    if (wanted & WANT_DISPARITY) disparities[index] = chosen.confidence ? disparity : nan;
    if (wanted & WANT_CONFIDENCE) confidences[index] = chosen.confidence;
    if (wanted & WANT_TRUSTED) trusteds[index] = trusted;
    if (wanted & WANT_DEPTH)
      depths[index] = trusted ? to_depth(disparity, focal_baseline, cx_offset) : nan;
    if (wanted & WANT_POINTS) marks[index] = {u16(steps), u8(chosen.confidence), u8(is_point)};
  }

  const u32 trusted_count = __popc(__ballot_sync(ALL_LANES, trusted));
  const u32 point_count = __popc(__ballot_sync(ALL_LANES, is_point));
  if (threadIdx.x == 0 && trusted_count)
    atomicAdd(counts + 1 + y, trusted_count << 16 | point_count);
}
