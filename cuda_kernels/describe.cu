// The census word, gradient and mean grey of the cell that starts at each slot of the right
// image and at every other column of the left. A thread takes a short column of both images at
// once: each word holds the left image's value in its LOW half, and the right's in its HIGH.

constexpr int BLURRED_ROWS = 2 * DESCRIBE_ROWS + 2 * CENSUS_REACH;
constexpr int PIXEL_ROWS = BLURRED_ROWS + 2;
constexpr int CENSUS_WIDTH = 2 * CENSUS_REACH + 1;
constexpr u32 SIGN_BITS = in_both_halves(0x8000);
static_assert(255 * (BLUR_ACROSS + 2) * (BLUR_DOWN + 2) < 0x8000, "a half has room for a sign");
static_assert(CENSUS_BITS == 16, "a pixel's census fills a half");
constexpr int SLOPE_BIAS = 0x4000;  // keeps a half from borrowing from the other

// How a thread sees the columns beside its own. The outermost threads see unset ones, and their
// results go unused.
struct Columns {
  u32 values[BLURRED_ROWS][DESCRIBE_THREADS + 2 * CENSUS_REACH];

  template <int ROWS>
  INLINE void share(const u32 (&own)[ROWS]) {
    __syncthreads();
#pragma unroll
    for (int y = 0; y < ROWS; ++y) values[y][threadIdx.x + CENSUS_REACH] = own[y];
    __syncthreads();
  }

  INLINE u32 beside(int y, int dx) const { return values[y][threadIdx.x + CENSUS_REACH + dx]; }
};

typedef u32 Window[BLURRED_ROWS][CENSUS_WIDTH];

INLINE u32 census(const Window& window, int y) {
  // Adding a neighbour to this sets the sign bit if the neighbour is the brighter.
  const u32 threshold = ~SIGN_BITS - window[y][CENSUS_REACH];
  u32 bits = 0;
#define COMPARE(bit, dy, dx) \
  bits = bits >> 1 | ((threshold + window[y + dy][CENSUS_REACH + dx]) & SIGN_BITS);
  FOR_EACH_CENSUS_OFFSET(COMPARE)
#undef COMPARE
  return bits;
}

INLINE u32 slope(const Window& window, int y) {
  const auto coarse = [&](int dx) {
    return window[y][CENSUS_REACH + dx] >> SLOPE_SHIFT & in_both_halves(0xffff >> SLOPE_SHIFT);
  };
  return coarse(1) - coarse(-1);
}

template <Half SIDE>
INLINE short gradient_of(u32 slopes, bool on_image) {
  return on_image ? (int(half_of<SIDE>(slopes)) - 2 * SLOPE_BIAS) >> GRADIENT_SHIFT : OFF_IMAGE;
}

KERNEL(DESCRIBE_THREADS)
describe(const u8* __restrict__ images, u64* __restrict__ words, short* __restrict__ gradients,
         u8* __restrict__ greys, int height, int width, int max_disparity) {
  __shared__ Columns columns;
  const Frame frame(height, width);
  const int t = threadIdx.x, slot = int(blockIdx.x) * DESCRIBE_SLOTS + t - DESCRIBE_HALO;
  const int first_row = int(blockIdx.y) * DESCRIBE_ROWS - VERTICAL_REACH;
  const int right_x = slot - max_disparity;

  const u32 left_column = min(max(slot, 0), width - 1);
  const u32 right_column = height * width + min(max(right_x, 0), width - 1);
  u32 pixels[PIXEL_ROWS];
#pragma unroll
  for (int y = 0; y < PIXEL_ROWS; ++y) {
    const u32 image_y = min(max(2 * first_row + y - DESCRIBE_HALO, 0), height - 1);
    pixels[y] = pack_halves(images[mad16(image_y, width, left_column)],
                            images[mad16(image_y, width, right_column)]);
  }

  u32 blurred[BLURRED_ROWS];
#pragma unroll
  for (int y = 0; y < BLURRED_ROWS; ++y)
    blurred[y] = pixels[y] + BLUR_DOWN * pixels[y + 1] + pixels[y + 2];
  columns.share(blurred);
#pragma unroll
  for (int y = 0; y < BLURRED_ROWS; ++y)
    blurred[y] = columns.beside(y, -1) + BLUR_ACROSS * blurred[y] + columns.beside(y, 1);
  columns.share(blurred);

  Window window;
#pragma unroll
  for (int y = 0; y < BLURRED_ROWS; ++y)
#pragma unroll
    for (int dx = -CENSUS_REACH; dx <= CENSUS_REACH; ++dx)
      window[y][CENSUS_REACH + dx] = dx ? columns.beside(y, dx) : blurred[y];

  // What this column gives to the two cells that it is part of, in two rows for each row of cells.
  enum { LEFT = 0, RIGHT = DESCRIBE_ROWS, SLOPE = 0, GREY = DESCRIBE_ROWS };
  u32 bits[2 * DESCRIBE_ROWS], sums[2 * DESCRIBE_ROWS];
#pragma unroll
  for (int i = 0; i < DESCRIBE_ROWS; ++i) {
    const int y = 2 * i + CENSUS_REACH;
    const u32 upper = census(window, y), lower = census(window, y + 1);
    bits[LEFT + i] = pack_halves<LOW>(lower, upper);
    bits[RIGHT + i] = pack_halves<HIGH>(lower, upper);
    sums[SLOPE + i] = in_both_halves(SLOPE_BIAS) + slope(window, y) + slope(window, y + 1);
    sums[GREY + i] = pixels[y + 1] + pixels[y + 2];
  }
  columns.share(sums);
#pragma unroll
  for (int y = 0; y < 2 * DESCRIBE_ROWS; ++y) sums[y] += columns.beside(y, 1);
  columns.share(bits);

  if (t < DESCRIBE_HALO || t >= DESCRIBE_HALO + DESCRIBE_SLOTS || slot >= frame.slots) return;
  u32 right = frame.right_descriptor(first_row, slot);
  u32 left = frame.left_descriptor(first_row, slot / 2);
#pragma unroll
  for (int i = 0; i < DESCRIBE_ROWS; ++i, right += frame.slots, left += frame.slots / 2) {
    if (first_row + i >= frame.rows + VERTICAL_REACH) break;
    const u32 means = (sums[GREY + i] + in_both_halves(2)) >> 2;
    words[right] = u64(bits[RIGHT + i]) << 32 | columns.beside(RIGHT + i, 1);
    gradients[right] = gradient_of<HIGH>(sums[SLOPE + i], u32(right_x) < u32(width));
    greys[right] = half_of<HIGH>(means);
    if (slot % 2 == 0) {
      words[left] = u64(bits[LEFT + i]) << 32 | columns.beside(LEFT + i, 1);
      gradients[left] = gradient_of<LOW>(sums[SLOPE + i], slot < width);
      greys[left] = half_of<LOW>(means);
    }
  }
}
