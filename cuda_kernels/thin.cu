// The map's cloud: a centroid for each bin of a Grid that holds trusted cells. Integer sums do not
// depend on the order of the threads. Between frames, the bins and their bitmap are all zeros.

struct __align__(16) DepthSlice {
  u32 first_bin, tiles_across, column_scale, row_scale;

  INLINE u32 bin(u32 row, u32 column) const {
    return mad16(mad16(row, row_scale) >> TILE_SCALE_BITS, tiles_across,
                 first_bin + (mad16(column, column_scale) >> TILE_SCALE_BITS));
  }
};

// Sums over a bin's cells.
struct __align__(16) Bin {
  u32 tally, disparity, column, row;

  using Count = Field<0, COUNT_BITS>;
  using Confidence = Field<COUNT_BITS, 32 - COUNT_BITS>;
};
static_assert(MAX_TILE * MAX_TILE <= Bin::Count::MAX &&
                  MAX_TILE * MAX_TILE * 255 <= Bin::Confidence::MAX,
              "a full bin's sums fit their fields");

INLINE u64 pack_words(u32 low, u32 high) { return u64(high) << 32 | low; }

INLINE void add_to_bin(Bin* bins, u32* occupied, u32 index, const Bin& sums) {
  u64* const pairs = reinterpret_cast<u64*>(bins + index);
  atomicAdd(pairs, pack_words(sums.tally, sums.disparity));
  atomicAdd(pairs + 1, pack_words(sums.column, sums.row));
  atomicOr(occupied + index / 32, 1u << index % 32);
}

// A thread takes FILL_ROWS cells of a column, and adds up those that share a bin by itself.
KERNEL(TILE_THREADS)
fill_bins(const Grade* __restrict__ grades, const u32* __restrict__ summary,
          const u8* __restrict__ slice_of, const DepthSlice* __restrict__ slices, Bin* bins,
          u32* occupied, const u8* __restrict__ mask, int mask_pitch, int horizon, int farthest,
          int nearest, int height, int width, int min_disparity) {
  const Frame frame(height, width);
  const int first_row = (blockIdx.y * TILE_ROWS + threadIdx.y) * FILL_ROWS;
  const int column = blockIdx.x * WARP + threadIdx.x;
  if (first_row >= frame.rows || column >= frame.columns) return;
  const u32 cut = summary[SUMMARY_CUT];
  const Trust trust = {cut, horizon, farthest, nearest, min_disparity, width, mask, mask_pitch};

  // Looked up ahead, so that the loads overlap.
  Grade cells[FILL_ROWS];
  u32 indices[FILL_ROWS];
#pragma unroll
  for (int i = 0; i < FILL_ROWS; ++i) {
    cells[i] = fetch(grades, frame.nearest_cell(first_row + i, column));
    const DepthSlice slice = slices[slice_of[cells[i].disparity() >> SLICE_SHIFT]];
    indices[i] = slice.bin(first_row + i, column);
  }

  Bin sums = {};
  u32 index = 0;
#pragma unroll
  for (int i = 0; i < FILL_ROWS; ++i) {
    const Grade cell = cells[i];
    const int row = first_row + i, steps = cell.disparity() << PIXEL_SHIFT;
    if (row >= frame.rows || !trust.is_in_range(steps)) continue;
    if (!trust.is_sure(cell, steps, 2 * column, 2 * row, OPEN_CELL)) continue;
    if (sums.tally && indices[i] != index) add_to_bin(bins, occupied, index, sums), sums = {};
    index = indices[i];
    sums.tally += Bin::Count::put(1) + Bin::Confidence::put(cell.confidence());
    sums.disparity += cell.disparity(), sums.column += column, sums.row += row;
  }
  if (sums.tally) add_to_bin(bins, occupied, index, sums);
}

// The sum of the values of the lanes below this one.
INLINE u32 warp_sum_below(u32 value, u32 lane) {
  u32 sum = value;
#pragma unroll
  for (int distance = 1; distance < WARP; distance *= 2) {
    const u32 lower = __shfl_sync(ALL_LANES, sum, (lane - distance) % WARP);
    if (lane >= distance) sum += lower;
  }
  return sum - value;
}

// listed[0] gets the number of occupied bins, and the rest their indices, in order. One block, in
// which each warp takes `span` words of the bitmap.
KERNEL(WARP * LIST_WARPS)
list_bins(u32* __restrict__ occupied, u32* __restrict__ listed, int span) {
  __shared__ u32 in_warp[LIST_WARPS];
  const u32 lane = threadIdx.x, warp = threadIdx.y;
  u32* const words = occupied + warp * span;
  u32 count = 0;
#pragma unroll 4
  for (int i = lane; i < span; i += WARP) count += __popc(words[i]);
  count = warp_sum(count);
  if (lane == 0) in_warp[warp] = count;
  __syncthreads();
  u32 written = warp_sum(lane < warp ? in_warp[lane] : 0);
  if (warp == LIST_WARPS - 1 && lane == 0) listed[0] = written + count;

#pragma unroll 1
  for (int i = lane; i < span; i += WARP) {
    u32 word = words[i];
    if (!__ballot_sync(ALL_LANES, word)) continue;
    words[i] = 0;
    u32 place = written + warp_sum_below(__popc(word), lane);
    written = __shfl_sync(ALL_LANES, place + __popc(word), WARP - 1);
    for (; word; word &= word - 1) listed[++place] = 32 * (warp * span + i) + __ffs(word) - 1;
  }
}

INLINE float mean_of(u32 sum, u32 count) { return __fdiv_rn(float(sum), float(count)); }

KERNEL(TILE_THREADS)
drain_bins(const Grade* __restrict__ grades, const u32* __restrict__ listed, Bin* __restrict__ bins,
           const float* __restrict__ rays, Point* __restrict__ points, u32* __restrict__ summary,
           int columns, int min_disparity, float focal_baseline, float cx_offset) {
  const u32 total = listed[0], first = blockIdx.x * TILE_THREADS + threadIdx.x;
  if (first == 0) summary[SUMMARY_MAP_POINTS] = min(total, u32(MAP_POINTS));
  for (u32 i = first; i < total; i += DRAIN_BLOCKS * TILE_THREADS) {
    const u32 index = listed[1 + i];
    const Bin bin = bins[index];
    bins[index] = {};
    u32 place = i;
    if (total > MAP_POINTS && i >= NEAR_POINTS) {
      const u32 room = MAP_POINTS - NEAR_POINTS, rest = total - NEAR_POINTS;
      const u64 progress = u64(i - NEAR_POINTS) * room;
      if (progress % rest >= room) continue;  // an earlier bin has this place
      place = NEAR_POINTS + progress / rest;
    }
    const u32 count = Bin::Count::of(bin.tally);
    const float above_min = __fmul_rn(mean_of(bin.disparity, count), 1.0f / CELL_STEPS);
    const float z = to_depth(__fadd_rn(above_min, min_disparity), focal_baseline, cx_offset);
    const float column = mean_of(bin.column, count), row = mean_of(bin.row, count);
    const float x_ray = __fadd_rn(rays[0], __fmul_rn(rays[1], column));
    const float y_ray = __fadd_rn(rays[2], __fmul_rn(rays[3], row));
    const Grade middle = fetch(grades, mad16(int(row + 0.5f), columns, int(column + 0.5f)));
    points[place] = {__fmul_rn(z, x_ray), __fmul_rn(z, y_ray), z,
                     Point::Confidence::put(Bin::Confidence::of(bin.tally) / count) |
                         Point::Intensity::put(middle.grey())};
  }
}
