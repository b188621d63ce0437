// The highest rank that keeps the wanted share. One block, with a thread for each level.
// counts[0] gets that rank; the rest of counts is cleared for the next kernel.

KERNEL(LEVELS)
find_cut(const u32* __restrict__ tallies, u32* __restrict__ counts, int length, int floor,
         int ceiling, int keep) {
  __shared__ u32 in_level[LEVELS];
  const u32* const histogram = tallies + TALLY_HISTOGRAM;
  const int level = threadIdx.x, lowest = max(level * DITHERS, floor);
  for (int i = 1 + level; i < length; i += LEVELS) counts[i] = 0;

  u32 own = 0;
  for (int rank = lowest; rank < (level + 1) * DITHERS; ++rank) own += histogram[rank];
  in_level[level] = own;
  __syncthreads();
  u32 eligible = 0, higher = 0;
#pragma unroll 8
  for (int other = 0; other < LEVELS; ++other) {
    eligible += in_level[other];
    higher += other > level ? in_level[other] : 0;
  }

  const u32 wanted = (u64(eligible) * u32(keep) + 0xffff) >> 16;
  if (wanted == 0 && level == 0) counts[0] = ceiling;
  if (higher < wanted && wanted <= higher + own) {
    int cut = (level + 1) * DITHERS;
    while (higher < wanted) higher += histogram[--cut];
    counts[0] = min(cut, ceiling);
  }
}
