// Both images at half their size. A thread walks down SHRINK_ROWS of one column; blockIdx.z is
// the image.

static_assert(BOOST_SIDE * BOOST_SIDE == 1 << SHRINK_SHIFT, "both sums have one scale");

// SIDE pixels each way are read for each result, of which the filter takes the middle four.
template <int SIDE>
INLINE void shrink_column(const Frame& frame, const u8* __restrict__ image, u8* __restrict__ half,
                          int first, int column) {
  constexpr int LINES = 2 * SHRINK_ROWS + SIDE - 2, MIDDLE = SIDE / 2 - 2;
  int filtered[LINES], plain[LINES] = {};
#pragma unroll
  for (int i = 0; i < LINES; ++i) {
    const int y = min(max(2 * first + i - MIDDLE - 1, 0), frame.height - 1);
    int pixels[SIDE];
#pragma unroll
    for (int j = 0; j < SIDE; ++j) {
      const int x = min(max(2 * column + j - MIDDLE - 1, 0), frame.width - 1);
      plain[i] += pixels[j] = image[mad16(y, frame.width, x)];
    }
    const int* const taps = pixels + MIDDLE;
    filtered[i] = mad16(taps[1] + taps[2], SHRINK_INNER, taps[0] + taps[3]);
  }

#pragma unroll
  for (int i = 0; i < SHRINK_ROWS; ++i) {
    const int* const taps = filtered + 2 * i + MIDDLE;
    int sum = mad16(taps[1] + taps[2], SHRINK_INNER, taps[0] + taps[3]);
    if (SIDE == BOOST_SIDE) {
      int around = 0;
#pragma unroll
      for (int j = 0; j < SIDE; ++j) around += plain[2 * i + j];
      sum += min(max(BOOST_GAIN * (sum - around), -MAX_BOOST), MAX_BOOST);
    }
    if (first + i < frame.rows)
      half[mad16(first + i, frame.columns, column)] =
          min(max(rounded_shift(sum, SHRINK_SHIFT), 0), GREY_LEVELS - 1);
  }
}

KERNEL(TILE_THREADS)
shrink(const u8* __restrict__ images, u8* __restrict__ halves, int height, int width, int scale) {
  const Frame frame(height, width);
  const int first = (blockIdx.y * TILE_ROWS + threadIdx.y) * SHRINK_ROWS;
  const int column = blockIdx.x * WARP + threadIdx.x;
  if (first >= frame.rows || column >= frame.columns) return;
  const u8* const image = images + mad16(blockIdx.z * height, width);
  u8* const half = halves + mad16(blockIdx.z * frame.rows, frame.columns);
  if (scale == BOOSTED_SCALE) shrink_column<BOOST_SIDE>(frame, image, half, first, column);
  else shrink_column<4>(frame, image, half, first, column);
}
