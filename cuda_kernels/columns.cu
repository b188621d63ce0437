// The matching cost and its vertical filter, fused so that the volume is written once. A thread
// walks down a band of one column for two pairs of candidates; a pair shares each multiply.

struct __align__(16) WordPair {
  u64 even, odd;
};

INLINE u32 match_cost(u64 left_word, int left_gradient, u64 right_word, int right_gradient) {
  const int bits = min(__popcll(left_word ^ right_word), MAX_BITS);
  const int step = min(int(__sad(left_gradient, right_gradient, 0)), MAX_GRADIENT_COST);
  return right_gradient == OFF_IMAGE ? OFF_IMAGE_COST : COST_PER_BIT * bits + step;
}

// The halves borrow from each other in the differences, and pay back in the sum.
INLINE u32 three_taps(u32 above, u32 centre, u32 below, u16 up, u16 down) {
  return VERTICAL_WEIGHT_SUM * centre + (above - centre) * up + (below - centre) * down;
}

// Element i is from i + 1 rows ago.
template <typename T, int LENGTH>
INLINE void remember(T (&history)[LENGTH], T latest) {
#pragma unroll
  for (int i = LENGTH - 1; i > 0; --i) history[i] = history[i - 1];
  history[0] = latest;
}

KERNEL(COLUMN_THREADS)
filter_columns(const u64* __restrict__ words, const short* __restrict__ gradients,
               const u8* __restrict__ greys, const u16* __restrict__ weights,
               u32* __restrict__ volume, int height, int width) {
  constexpr int HALF = PAIRS / 2;
  const Frame frame(height, width);
  const int index = blockIdx.x * COLUMN_THREADS + threadIdx.x;
  const int column = index / HALF, pair = index % HALF;
  if (column >= frame.columns) return;
  const int start = blockIdx.y * BAND_ROWS, stop = min(start + BAND_ROWS, frame.rows);
  u32 left = frame.left_descriptor(start - VERTICAL_REACH, column);
  u32 right = frame.right_descriptor(start - VERTICAL_REACH, 2 * (column + pair));
  u32 out = (start - 2 * VERTICAL_REACH) * frame.volume_pitch + column * PAIRS + pair;

  u32 raw[2][2] = {}, filtered[2][4] = {};
  int grey[3] = {};
  u16 near_weight = 0, far_weight[2] = {};
#pragma unroll 2
  for (int newest = start - VERTICAL_REACH; newest < stop + VERTICAL_REACH; ++newest) {
    const u64 word = words[left];
    const int gradient = gradients[left], own_grey = greys[left];
    const u16 near = weights[__sad(own_grey, grey[0], 0)];
    const u16 far = weights[__sad(grey[0], grey[2], 0)];
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      const WordPair right_words = reinterpret_cast<const WordPair*>(words + right)[k * HALF];
      const int right_gradients = reinterpret_cast<const int*>(gradients + right)[k * HALF];
      u32 cost = match_cost(word, gradient, right_words.even, short(right_gradients)) |
                 match_cost(word, gradient, right_words.odd, right_gradients >> 16) << 16;
      if (u32(newest) >= u32(frame.rows)) cost = OFF_IMAGE_COST * 0x10001;

      const u32 below = three_taps(raw[k][1], raw[k][0], cost, near_weight, near);
      const u32 curve = three_taps(filtered[k][3], filtered[k][1], below, far_weight[1], far);
      if (newest - VERTICAL_REACH >= start) (volume + out)[k * HALF] = curve;
      remember(raw[k], cost);
      remember(filtered[k], below);
    }
    remember(grey, own_grey);
    remember(far_weight, far);
    near_weight = near;
    left += frame.slots / 2, right += frame.slots, out += frame.volume_pitch;
  }
}
