// The horizontal recursive filter, the top-two reduction and the exact reverse match. One warp
// takes a row, in tiles of 32 cells. While filtering, a lane holds a pair of candidates; while
// reducing, a lane holds a cell and reads its curve from shared memory, which needs no shuffles.

static_assert(TILE == 32, "a lane for each cell of a tile");
constexpr int PAIRS_PER_LANE = (PAIRS + 31) / 32;
constexpr int BATCH = PAIRS_PER_LANE == 1 ? 16 : 8;  // cells loaded at once, to hide latency
constexpr int CURVE_PITCH = PAIRS | 1;               // odd, so that lanes read different banks
constexpr int WINDOW = TILE + PAIRS;

INLINE u32 blend(u32 own, u32 carried, u16 weight) {
  const u16 rest = 0xffff - weight;
  // The upper halves of two products, side by side.
  const auto scaled = [](u32 pair, u16 factor) {
    return __byte_perm(u32(u16(pair)) * factor, (pair >> 16) * factor, 0x7632);
  };
  return scaled(carried, weight) + scaled(own, rest);
}

INLINE bool holds_pair(int k) { return 32 * (k + 1) <= PAIRS || 32 * k + threadIdx.x < PAIRS; }

// Filters a tile of `count` cells in the direction STEP, into curves that are PITCH apart.
template <int STEP, int PITCH>
INLINE void filter_tile(const u32* cells, u32* out, int count, u32 lane_weight,
                        u32 (&carried)[PAIRS_PER_LANE]) {
#pragma unroll 1
  for (int done = 0; done < TILE; done += BATCH) {
    const int first = STEP > 0 ? done : TILE - 1 - done;
    const u32* const batch = cells + first * PAIRS + threadIdx.x;
    u32* const out_batch = out + first * PITCH + threadIdx.x;
    u32 own[BATCH][PAIRS_PER_LANE];
#pragma unroll
    for (int i = 0; i < BATCH; ++i)
#pragma unroll
      for (int k = 0; k < PAIRS_PER_LANE; ++k)
        own[i][k] = holds_pair(k) ? batch[STEP * i * PAIRS + 32 * k] : 0;
#pragma unroll
    for (int i = 0; i < BATCH; ++i) {
      const int cell = first + STEP * i;
      const u16 weight = __shfl_sync(ALL_LANES, lane_weight, cell);
#pragma unroll
      for (int k = 0; k < PAIRS_PER_LANE; ++k) {
        // The padding past a row's end must not reach the cells to its left.
        const u32 blended = blend(own[i][k], carried[k], weight);
        carried[k] = STEP > 0 || cell < count ? blended : carried[k];
        if (holds_pair(k)) out_batch[STEP * i * PITCH + 32 * k] = blended;
      }
    }
  }
}

// The best key of a curve. Every key also competes for its slot: the reverse match.
INLINE u32 find_winner(const u32* curve, u32 (*window)[WINDOW]) {
  u32 best = NO_KEY;
#pragma unroll 8
  for (int pair = 0; pair < (CANDIDATES + 1) / 2; ++pair)
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int candidate = 2 * pair + half;
      if (CANDIDATES % 2 && candidate == CANDIDATES) break;
      const u32 key = __byte_perm(curve[pair], candidate, half ? 0x5324 : 0x5104);
      best = min(best, key);
      atomicMin(&window[half][threadIdx.x + pair], key);
    }
  return best;
}

// The winner's neighbours, and outside them the best cost and the deepest sub-pixel dip.
INLINE Peak describe_peak(const u16* costs, u32 key) {
  const int winner = key & 255;
  int second = NO_COST, rival = NO_COST, below = costs[0], cost = below;
#pragma unroll 8
  for (int candidate = 0; candidate < CANDIDATES; ++candidate) {
    const int above = candidate + 1 < CANDIDATES ? costs[candidate + 1] : cost;
    const bool apart = u32(candidate + 1 - winner) > 2, dip = cost <= min(below, above);
    const int floor = cost - int(__sad(below, above, 0) >> 1);
    second = apart ? min(second, cost) : second;
    rival = apart & dip ? min(rival, floor) : rival;
    below = cost, cost = above;
  }
  return {key, u16(second), u16(max(rival, 0)), costs[max(winner - 1, 0)],
          costs[min(winner + 1, CANDIDATES - 1)]};
}

KERNEL(ROW_THREADS)
reduce_rows(u32* volume, const u8* __restrict__ greys, const u16* __restrict__ weights,
            Peak* __restrict__ peaks, u32* __restrict__ keys, int height, int width) {
  __shared__ u32 curves[TILE * CURVE_PITCH];
  __shared__ u32 window[2][WINDOW];  // the best key of the tile's even and odd slots
  const Frame frame(height, width);
  const int row = blockIdx.x, lane = threadIdx.x, last = frame.columns - 1;
  u32* const row_volume = volume + row * frame.volume_pitch;
  u32* const reverse = keys + row * frame.slots + 1;
  u32* const claims = reverse + frame.rows * frame.slots;
  const u8* const grey = greys + frame.left_descriptor(row, 0);
  const auto weight_between = [&](int one, int other) {
    return weights[256 + abs(grey[min(one, last)] - grey[min(max(other, 0), last)])];
  };

  u32 leftward[PAIRS_PER_LANE], rightward[PAIRS_PER_LANE];
#pragma unroll
  for (int k = 0; k < PAIRS_PER_LANE; ++k) leftward[k] = rightward[k] = BORDER_COST * 0x10001;

  for (int x = last / TILE * TILE; x >= 0; x -= TILE) {
    u32* const cells = row_volume + x * PAIRS;
    const u32 weight = weight_between(x + lane, x + lane + 1);
    filter_tile<-1, PAIRS>(cells, cells, frame.columns - x, weight, leftward);
  }

  for (int x = 0; x <= last; x += TILE) {
    for (int i = lane; i < WINDOW; i += 32) window[0][i] = window[1][i] = NO_KEY;
    const u32 weight = weight_between(x + lane, x + lane - 1);
    filter_tile<1, CURVE_PITCH>(row_volume + x * PAIRS, curves, TILE, weight, rightward);
    __syncwarp();
    if (x + lane <= last) {
      const u32* const curve = curves + lane * CURVE_PITCH;
      const u32 key = find_winner(curve, window);
      peaks[row * frame.columns + x + lane] =
          describe_peak(reinterpret_cast<const u16*>(curve), key);
      atomicMin(claims + 2 * (x + lane) + (key & 255), key);
    }
    __syncwarp();
    for (int slot = lane; slot < 2 * WINDOW; slot += 32) {
      const u32 key = window[slot % 2][slot / 2];
      if (key != NO_KEY) atomicMin(reverse + 2 * x + slot, key);
    }
    __syncwarp();
  }
}
