// How well each strip of the left image matches its own row further to the right. A warp takes a
// strip, and a lane one shift.

static_assert(TWIN_SHIFTS == WARP, "a lane for each shift");
constexpr int TWIN_SPAN = STRIP_CELLS + TWIN_SHIFTS;

struct __align__(16) Described {
  u32 census[2];
  int gradient, grey;
};

INLINE int warp_max(int value) {
#pragma unroll
  for (int distance = WARP / 2; distance; distance /= 2)
    value = max(value, int(__shfl_xor_sync(ALL_LANES, value, distance)));
  return value;
}

// The highest value of this lane and those before it.
INLINE int running_max(int value) {
#pragma unroll
  for (int distance = 1; distance < WARP; distance *= 2)
    value = max(value, int(__shfl_sync(ALL_LANES, value, max(int(threadIdx.x) - distance, 0))));
  return value;
}

// The floor of a local minimum between two shifts, or -1 where this lane is no such minimum.
INLINE int dip_floor(int value) {
  const int lane = threadIdx.x;
  const int before = __shfl_sync(ALL_LANES, value, max(lane - 1, 0));
  const int after = __shfl_sync(ALL_LANES, value, min(lane + 1, WARP - 1));
  const bool is_dip = lane > 0 && lane < WARP - 1 && value <= min(before, after);
  return is_dip ? max(value - int(__sad(before, after, 0) >> 1), 0) : -1;
}

KERNEL(TILE_THREADS)
find_twins(const u64* __restrict__ words, const short* __restrict__ gradients,
           const u8* __restrict__ greys, u32* __restrict__ strips, int height, int width) {
  __shared__ Described staged[TILE_ROWS][TWIN_SPAN];
  const Frame frame(height, width);
  const int lane = threadIdx.x, strip_row = blockIdx.y * TILE_ROWS + threadIdx.y;
  if (strip_row >= frame.strip_rows) return;
  // The last strips of a row move left, to have something on their right.
  const int start = max(min(int(blockIdx.x) * STRIP_CELLS, frame.columns - TWIN_SPAN), 0);
  const u32 row_start = frame.left_descriptor(strip_row * STRIP_ROWS, 0);
  Described* const cells = staged[threadIdx.y];
  for (int i = lane; i < TWIN_SPAN; i += WARP) {
    const u32 at = row_start + min(start + i, frame.columns - 1);
    const u64 word = words[at];
    cells[i] = {{u32(word), u32(word >> 32)}, gradients[at], greys[at]};
  }
  __syncwarp();

  int cost = 0, grey = 0;
#pragma unroll
  for (int i = 0; i < STRIP_CELLS; ++i) {
    const Described own = cells[i], other = cells[i + 1 + lane];
    const int bits = capped_sum(__popc(own.census[0] ^ other.census[0]),
                                __popc(own.census[1] ^ other.census[1]), MAX_BITS);
    cost += mad16(bits, COST_PER_BIT,
                  capped_distance<LOW>(own.gradient, other.gradient, MAX_GRADIENT_COST));
    grey = __sad(own.grey, other.grey, grey);
  }

  const int worst = warp_max(cost), cost_floor = dip_floor(cost);
  const int dip = warp_max(cost_floor < 0 ? 0 : worst - cost_floor);
  // In grey, only a dip after a rise counts: a plain stretch before an edge does not repeat.
  const int rise = running_max(grey), grey_floor = dip_floor(grey);
  const int deepest = warp_max(grey_floor < 0 ? 0 : (rise - grey_floor) << 16 | grey_floor);
  const int highest = __shfl_sync(ALL_LANES, rise, WARP - 1);
  if (lane > 0) return;
  const u32 depth = deepest >> 16, twin = depth ? deepest & 0xffff : highest;
  strips[mad16(strip_row, frame.strip_columns, blockIdx.x)] =
      Twin::Cost::put(u32(worst - dip) / STRIP_CELLS) | Twin::Dip::put(u32(dip) / STRIP_CELLS) |
      Twin::Grey::put(min(twin, u32(Twin::Grey::MAX))) |
      Twin::Periodicity::put(PERIODIC_SCALE * depth / (depth + twin + STRIP_CELLS));
}
