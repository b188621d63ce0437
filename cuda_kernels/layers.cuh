// The parts from which backends/cuda/layer_source.py builds a kernel for each layer of the network.
// One thread a cell.

// A cell of a plane that has PLANE_MARGIN zeros all round. A layer's groups are planes in a row.
struct Site {
  int rows, columns, row, column, pitch, size, at;

  INLINE Site(int rows, int columns, int row, int column)
      : rows(rows), columns(columns), row(row), column(column),
        pitch((columns + 3 * PLANE_MARGIN - 1) / PLANE_MARGIN * PLANE_MARGIN),
        size(mad16(rows + 2 * PLANE_MARGIN, pitch)),
        at(mad16(row + PLANE_MARGIN, pitch, column + PLANE_MARGIN)) {}

  static INLINE Site of_thread(int height, int width) {
    return Site(u32(height + 1) / 2, u32(width + 1) / 2, blockIdx.y * LAYER_ROWS + threadIdx.y,
                blockIdx.x * LAYER_COLUMNS + threadIdx.x);
  }

  INLINE bool is_inside() const { return row < rows && column < columns; }

  INLINE Site finer(int height, int width) const { return Site(height, width, 2 * row, 2 * column); }

  INLINE Site coarser() const {
    return Site(u32(rows + 1) / 2, u32(columns + 1) / 2, row >> 1, column >> 1);
  }

  INLINE u32 read(const u32* __restrict__ planes, int group, int down = 0, int across = 0) const {
    return __ldg(planes + u32(at + group * size + down * pitch) + across);
  }

  template <int GROUPS>
  INLINE void write(u32* __restrict__ planes, const u32 (&words)[GROUPS]) const {
#pragma unroll
    for (int group = 0; group < GROUPS; ++group) planes[u32(at + group * size)] = words[group];
  }
};

// Of each of the four channels, rounded up.
INLINE u32 mean(u32 one, u32 other) { return (one + other + 0x01010101) >> 1 & 0x7f7f7f7f; }

INLINE int channel_of(const u32* words, int channel) {
  return __byte_perm(words[channel / GROUP], 0, 0x4440 + channel % GROUP);
}

// A TX2 has no dot product of bytes, and is fastest in floats. They hold all of these sums exactly,
// and a multiply-add takes its weight from the instruction. Sums are in units of the activations'
// whole range, so that the last multiply-add also clamps them.
constexpr int LIFT = MAX_ACTIVATION + 1;

// The activation plus LIFT, times INPUT_UNIT: one instruction puts its bits under an exponent.
constexpr float INPUT_UNIT = 1.0f / (1 << 14);
static_assert(2 * INPUT_UNIT * (LIFT << WEIGHT_SHIFT) == 1, "so weights and biases come doubled");
INLINE float lifted(u32 word, int channel) {
  return __int_as_float(__byte_perm(word, 0x3c, 0x4055 + (channel << 8)));
}

// In the lowest byte. The factor keeps a full sum below LIFT, and a half in the bias makes up for it.
INLINE u32 activation(float sum) {
  return __float_as_int(__fmaf_rz(__saturatef(sum), LIFT - 1.0f / 256, float(1 << 23)));
}

INLINE u32 activations(float one, float two, float three, float four) {
  return pack_bytes(activation(one), activation(two), activation(three), activation(four));
}
