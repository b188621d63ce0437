// Starts the frame's summary with the highest rank that keeps the wanted share, and the sum of the
// likely answers' confidences. One block, with a thread for each level.

KERNEL(LEVELS)
find_cut(const u32* __restrict__ tallies, const u8* __restrict__ level_confidence,
         u32* __restrict__ summary, int length, int floor, int ceiling, int keep) {
  __shared__ u32 in_level[LEVELS];
  const u32* const histogram = tallies + TALLY_HISTOGRAM;
  const int level = threadIdx.x;
  for (int i = level; i < length; i += LEVELS) summary[i] = 0;

  u32 all = 0, own = 0;
  for (int rank = level * DITHERS; rank < (level + 1) * DITHERS; ++rank) {
    all += histogram[rank];
    own += rank >= floor ? histogram[rank] : 0;
  }
  in_level[level] = own;
  __syncthreads();
  const u32 confidence = warp_sum(level > EVEN_LEVEL ? all * level_confidence[level] : 0);
  if (level % WARP == 0) atomicAdd(summary + SUMMARY_CONFIDENCE, confidence);

  u32 eligible = 0, higher = 0;
#pragma unroll 8
  for (int other = 0; other < LEVELS; ++other) {
    eligible += in_level[other];
    higher += other > level ? in_level[other] : 0;
  }

  const u32 wanted = (u64(eligible) * u32(keep) + 0xffff) >> 16;
  if (wanted == 0 && level == 0) summary[SUMMARY_CUT] = ceiling;
  if (higher < wanted && wanted <= higher + own) {
    int cut = (level + 1) * DITHERS;
    while (higher < wanted) higher += histogram[--cut];
    summary[SUMMARY_CUT] = min(cut, ceiling);
  }
}
