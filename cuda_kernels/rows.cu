// The horizontal recursive filter. A block takes a row, tile by tile. One warp for each slice
// filters a tile into shared memory, with a pair of candidates in each lane, and the last warp
// reduces it (peaks.cuh).
//
// Memory sets the pace, so the volume is read twice and never rewritten: the leftward pass keeps
// only what enters each tile, and is repeated on the way back.

static_assert(TILE == WARP && SLICE_PAIRS <= WARP, "a lane for each cell, and for each pair");

// A warp that only reduces works one tile behind the filter. Curves of several slices leave no
// room in shared memory for that second tile, so there the last warp filters and reduces in turn.
constexpr int ROW_WARPS = ROW_THREADS / WARP, LAG = ROW_WARPS - SLICES;

// Two candidates' costs, each in the HIGH half of a word, which is where a product leaves it.
struct __align__(8) Pair {
  u32 even, odd;
};

// What a lane needs of a tile. It is loaded one tile ahead, to hide the wait for memory.
struct Strip {
  u32 pairs[TILE];         // the lane's candidates in each cell
  u8 before, grey, after;  // of the lane's own cell and its neighbours
};

// A neighbour's weight (LOW), and the rest (HIGH).
INLINE u32 with_rest(u32 weight) { return pack_halves(weight, FULL_WEIGHT - weight); }

// Each of the two products is rounded down.
template <Half OWN>
INLINE u32 blend(u32 own, u32 carried, u32 weights) {
  return mad16<HIGH, LOW>(carried, weights, mad16<OWN, HIGH>(own, weights) & 0xffff0000);
}

// One lane's part in filtering a row. Each pass returns what it carries out of the tile.
struct RowFilter {
  const u32* volume;  // from this lane's pair in the row's first cell
  const u8* greys;
  const u16* weights;
  int columns, lane;

  INLINE Strip load(int tile) const {
    const auto grey = [&](int step) {
      return __ldg(greys + u32(min(max(tile * TILE + lane + step, 0), columns - 1)));
    };
    Strip strip;
    strip.before = grey(-1);
    strip.grey = grey(0);
    strip.after = grey(1);
    const u32* const cells = volume + u32(tile * TILE * CURVE_PAIRS);
#pragma unroll
    for (int i = 0; i < TILE; ++i) strip.pairs[i] = __ldg(cells + i * CURVE_PAIRS);
    return strip;
  }

  INLINE u32 weight_between(u8 one, u8 other) const { return weights[__sad(one, other, 0)]; }

  INLINE Pair leftward(int tile, Strip strip, Pair carried, Pair (&out)[TILE]) const {
    // Past the row's end, a cell takes nothing from its neighbour and rounds down to BORDER_COST.
    const int count = columns - tile * TILE;
    const u32 lane_weights = with_rest(lane < count ? weight_between(strip.grey, strip.after) : 0);
    if (count < TILE) {
#pragma unroll
      for (int i = 1; i < TILE; ++i)
        if (i >= count) strip.pairs[i] = in_both_halves(BORDER_COST + 1);
    }
#pragma unroll
    for (int i = TILE - 1; i >= 0; --i) {
      const u32 cell_weights = __shfl_sync(ALL_LANES, lane_weights, i);
      out[i] = carried = {blend<LOW>(strip.pairs[i], carried.even, cell_weights),
                          blend<HIGH>(strip.pairs[i], carried.odd, cell_weights)};
    }
    return carried;
  }

  INLINE Pair rightward(const Pair (&costs)[TILE], u32 lane_weight, Pair carried, u32* out) const {
    const u32 lane_weights = with_rest(lane_weight);
#pragma unroll
    for (int i = 0; i < TILE; ++i) {
      const u32 cell_weights = __shfl_sync(ALL_LANES, lane_weights, i);
      carried = {blend<HIGH>(costs[i].even, carried.even, cell_weights),
                 blend<HIGH>(costs[i].odd, carried.odd, cell_weights)};
      if (lane < SLICE_PAIRS) out[i * CURVE_PITCH] = pack_halves<HIGH>(carried.even, carried.odd);
    }
    return carried;
  }
};

// Unless told that one block is enough, ptxas spills a few registers to fit one more.
KERNEL(ROW_THREADS, 1)
reduce_rows(const u32* __restrict__ volume, const u8* __restrict__ greys,
            const u16* __restrict__ weights, Pair* entering, Peak* __restrict__ peaks,
            u32* __restrict__ keys, int height, int width) {
  __shared__ Curves curves[LAG + 1];
  __shared__ Bids bids;
  __shared__ u16 horizontal_weights[GREY_LEVELS];
  const Frame frame(height, width);
  // From the bottom up, as the cache still holds what filter_columns wrote last.
  const u32 row = frame.rows - 1 - blockIdx.x;
  const u32 slice = threadIdx.x / WARP, lane = threadIdx.x % WARP;
  const bool filters = slice < SLICES, reduces = slice == ROW_WARPS - 1;
  const u32 pair = slice * SLICE_PAIRS + min(lane, SLICE_PAIRS - 1u);
  const int tiles = (frame.columns + TILE - 1) / TILE;

  const RowFilter filter = {volume + row * frame.volume_pitch + pair,
                            greys + frame.left_descriptor(row, 0), horizontal_weights,
                            frame.columns, int(lane)};
  const RowPeaks found = {peaks + row * frame.columns, keys + row * frame.slots,
                          keys + (frame.rows + row) * frame.slots, frame.columns};
  const auto entering_tile = [&](int tile) {
    return entering + ((row * tiles + tile) * (SLICES * WARP) + threadIdx.x);
  };

  Strip next;
  if (filters) next = filter.load(tiles - 1);
  for (int i = threadIdx.x; i < GREY_LEVELS; i += ROW_THREADS)
    horizontal_weights[i] = weights[GREY_LEVELS + i];
  __syncthreads();

  const Pair border = {BORDER_COST << 16, BORDER_COST << 16};
  Pair from_right = border, from_left = border, costs[TILE];
  if (filters) {
#pragma unroll 1
    for (int tile = tiles - 1; tile > 0; --tile) {
      const Strip strip = next;
      next = filter.load(tile - 1);
      *entering_tile(tile) = from_right;
      from_right = filter.leftward(tile, strip, from_right, costs);
    }
  }
  if (reduces) found.clear(frame.slots);

#pragma unroll 1
  for (int tile = 0; tile < tiles + LAG; ++tile) {
    if (filters && tile < tiles) {
      filter.leftward(tile, next, from_right, costs);
      const u32 lane_weight = filter.weight_between(next.grey, next.before);
      if (tile + 1 < tiles) {
        next = filter.load(tile + 1);
        from_right = *entering_tile(tile + 1);
      }
      from_left = filter.rightward(costs, lane_weight, from_left, &curves[tile % (LAG + 1)][0][pair]);
    }
    if (LAG == 0) __syncthreads();
    if (reduces && tile >= LAG) found.reduce(tile - LAG, curves[(tile - LAG) % (LAG + 1)], bids);
    __syncthreads();
  }
}
