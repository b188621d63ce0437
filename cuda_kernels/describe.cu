// The census word, gradient and mean grey of the cell that starts at each slot of the right
// image and at every other column of the left.
// A thread walks down one column of a tile; blockIdx.z is the image.

constexpr int HALO = 3;  // columns to the left of a tile that its first slot depends on
constexpr int BLURRED_ROWS = 2 * DESCRIBE_ROWS + 4;
static_assert(DESCRIBE_THREADS == DESCRIBE_SLOTS + 2 * HALO + 1, "a thread for each column");

// Appends a pixel's 16 comparisons to `bits`.
INLINE u32 census(u32 bits, const int (&window)[BLURRED_ROWS][5], int y) {
#define COMPARE(bit, dy, dx) bits = 2 * bits + (u32(window[y][2] - window[y + dy][2 + dx]) >> 31);
  FOR_EACH_CENSUS_OFFSET(COMPARE)
#undef COMPARE
  return bits;
}

KERNEL(DESCRIBE_THREADS)
describe(const u8* __restrict__ images, u64* __restrict__ words, short* __restrict__ gradients,
         u8* __restrict__ greys, u32* __restrict__ keys, u32* __restrict__ tallies, int height,
         int width, int max_disparity) {
  __shared__ u16 tall[BLURRED_ROWS][DESCRIBE_THREADS], blurred[BLURRED_ROWS][DESCRIBE_THREADS];
  // For each cell row, one column's two pixels: their census bits, blurred sum and plain sum.
  __shared__ u32 bits[DESCRIBE_ROWS][DESCRIBE_THREADS];
  __shared__ u16 sums[DESCRIBE_ROWS][DESCRIBE_THREADS], plain[DESCRIBE_ROWS][DESCRIBE_THREADS];
  const Frame frame(height, width);
  const int side = blockIdx.z, t = threadIdx.x;
  const int first_row = int(blockIdx.y) * DESCRIBE_ROWS - VERTICAL_REACH;
  const int slot = int(blockIdx.x) * DESCRIBE_SLOTS + t - HALO, x = slot - side * max_disparity;

  // As the frame's first kernel, this one also clears what later ones accumulate into.
  if (blockIdx.x + blockIdx.y + side == 0)
    for (int i = t; i < TALLY_HISTOGRAM + RANKS; i += DESCRIBE_THREADS) tallies[i] = 0;

  const u8* const column = images + side * height * width + min(max(x, 0), width - 1);
  int pixels[BLURRED_ROWS + 2];
#pragma unroll
  for (int y = 0; y < BLURRED_ROWS + 2; ++y)
    pixels[y] = column[u32(u16(min(max(2 * first_row + y - 3, 0), height - 1))) * u16(width)];
#pragma unroll
  for (int y = 0; y < BLURRED_ROWS; ++y)
    tall[y][t] = pixels[y] + BLUR_DOWN * pixels[y + 1] + pixels[y + 2];
#pragma unroll
  for (int i = 0; i < DESCRIBE_ROWS; ++i) plain[i][t] = pixels[2 * i + 3] + pixels[2 * i + 4];
  __syncthreads();

  if (t >= 1 && t < DESCRIBE_THREADS - 1) {
#pragma unroll
    for (int y = 0; y < BLURRED_ROWS; ++y)
      blurred[y][t] = tall[y][t - 1] + BLUR_ACROSS * tall[y][t] + tall[y][t + 1];
  }
  __syncthreads();

  if (t >= HALO - 1 && t < DESCRIBE_THREADS - 2) {
    // The outermost of these columns only lend their sums, so the unset ones beyond do no harm.
    int window[BLURRED_ROWS][5];
#pragma unroll
    for (int y = 0; y < BLURRED_ROWS; ++y)
#pragma unroll
      for (int dx = 0; dx < 5; ++dx) window[y][dx] = blurred[y][t + dx - 2];
#pragma unroll
    for (int i = 0; i < DESCRIBE_ROWS; ++i) {
      bits[i][t] = census(census(0, window, 2 * i + 2), window, 2 * i + 3);
      sums[i][t] = (window[2 * i + 2][2] >> 2) + (window[2 * i + 3][2] >> 2);
    }
  }
  __syncthreads();

  if (t < HALO || t >= HALO + DESCRIBE_SLOTS || slot >= frame.slots) return;
  int at = side ? frame.right_descriptor(first_row, slot)
                : frame.left_descriptor(first_row, slot / 2);
  const int pitch = side ? frame.slots : frame.slots / 2;
  int key = (side * frame.rows + first_row) * frame.slots + slot;
#pragma unroll
  for (int i = 0; i < DESCRIBE_ROWS; ++i, at += pitch, key += frame.slots) {
    if (first_row + i >= frame.rows + VERTICAL_REACH) break;
    if (u32(first_row + i) < u32(frame.rows)) keys[key] = NO_KEY;
    if (!side && slot % 2) continue;
    const int gradient = (sums[i][t + 1] + sums[i][t + 2] - sums[i][t - 1] - sums[i][t]) >> 3;
    words[at] = u64(bits[i][t]) << 32 | bits[i][t + 1];
    gradients[at] = u32(x) < u32(width) ? gradient : OFF_IMAGE;
    greys[at] = (plain[i][t] + plain[i][t + 1] + 2) >> 2;
  }
}
