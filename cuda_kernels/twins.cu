// How well each strip of the left image matches its own row further to the right. A warp takes a
// strip, and a lane one shift.

static_assert(TWIN_SHIFTS == WARP, "a lane for each shift");
static_assert(DETAIL_ROWS <= VERTICAL_REACH, "rows above the frame are described");
constexpr int TWIN_SPAN = STRIP_CELLS + TWIN_SHIFTS;

struct __align__(16) Described {
  u32 census[2];
  u32 gradient_and_detail;  // LOW and HIGH
  int grey;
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

// Over the lanes. The best is the lowest floor of a dip, if there is one.
struct Extremes {
  u32 best, worst;

  INLINE explicit Extremes(int value) : worst(warp_max(value)) {
    const int floor = dip_floor(value);
    best = worst - warp_max(floor < 0 ? 0 : worst - floor);
  }
};

KERNEL(TILE_THREADS)
find_twins(const u64* __restrict__ words, const short* __restrict__ gradients,
           const u8* __restrict__ greys, Twin* __restrict__ strips, int height, int width) {
  __shared__ Described staged[TILE_ROWS][TWIN_SPAN];
  const Frame frame(height, width);
  const int lane = threadIdx.x, strip_row = blockIdx.y * TILE_ROWS + threadIdx.y;
  if (strip_row >= frame.strip_rows) return;
  // The last strips of a row move left, to have something on their right.
  const int start = max(min(int(blockIdx.x) * STRIP_CELLS, frame.columns - TWIN_SPAN), 0);
  const u32 row_start = frame.left_descriptor(strip_row * STRIP_ROWS, 0);
  const u32 to_row_above = frame.left_descriptor(DETAIL_ROWS, 0) - frame.left_descriptor(0, 0);
  Described* const cells = staged[threadIdx.y];
  for (int i = lane; i < TWIN_SPAN; i += WARP) {
    const u32 at = row_start + min(start + i, frame.columns - 1);
    const u64 word = words[at];
    const int grey = greys[at], detail = grey - greys[at - to_row_above];
    cells[i] = {{u32(word), u32(word >> 32)}, u16(gradients[at]) | u32(detail) << 16, grey};
  }
  __syncwarp();

  int cost = 0, grey = 0, detail = 0;
#pragma unroll
  for (int i = 0; i < STRIP_CELLS; ++i) {
    const Described own = cells[i], other = cells[i + 1 + lane];
    const int bits = capped_sum(__popc(own.census[0] ^ other.census[0]),
                                __popc(own.census[1] ^ other.census[1]), MAX_BITS);
    const u32 one = own.gradient_and_detail, twin = other.gradient_and_detail;
    cost += mad16(bits, COST_PER_BIT, capped_distance<LOW>(short(one), twin, MAX_GRADIENT_COST));
    detail += capped_distance<HIGH>(int(one) >> 16, twin, 2 * GREY_LEVELS);
    grey = __sad(own.grey, other.grey, grey);
  }

  const Extremes costs(cost), details(detail);
  // In grey, only a dip after a rise counts: a plain stretch before an edge does not repeat.
  const int rise = running_max(grey), grey_floor = dip_floor(grey);
  const int deepest = warp_max(grey_floor < 0 ? 0 : (rise - grey_floor) << 16 | grey_floor);
  const int highest = __shfl_sync(ALL_LANES, rise, WARP - 1);
  if (lane > 0) return;
  const u32 depth = deepest >> 16, twin = depth ? deepest & 0xffff : highest;
  strips[mad16(strip_row, frame.strip_columns, blockIdx.x)] = {
      Twin::Cost::put(costs.best / STRIP_CELLS) |
          Twin::Dip::put((costs.worst - costs.best) / STRIP_CELLS) |
          Twin::Grey::put(min(twin, u32(Twin::Grey::MAX))) |
          Twin::Periodicity::put(PERIODIC_SCALE * depth / (depth + twin + STRIP_CELLS)),
      PERIODIC_SCALE * (details.best + DETAIL_NOISE) / (details.worst + STRIP_CELLS)};
}
