// Ranks the cells, and finds the lowest rank to trust. `tallies` is the histogram of the ranks, then
// the sum of the likely answers' confidences. Between frames it is all zeros.

// One thread a cell.
KERNEL(TILE_THREADS)
rank_cells(Grade* __restrict__ grades, u32* tallies, int height, int width, int floor, int sure) {
  const Frame frame(height, width);
  const int row = blockIdx.y * TILE_ROWS + threadIdx.y, column = blockIdx.x * WARP + threadIdx.x;
  u32 likely = 0;
  if (row < frame.rows && column < frame.columns) {
    Grade& stored = grades[mad16(row, frame.columns, column)];
    const Grade grade = stored;
    const int level = Grade::Level::of(grade.looks), keep = Grade::Keep::of(grade.looks);
    const int proven = keep >= EVEN_LEVEL ? level : min(level, EVEN_LEVEL);
    const int standing = keep && grade.confidence() ? proven : 0;
    u32 rank = mad16(column, DITHER_ACROSS, mad16(row, DITHER_DOWN)) % DITHERS;
    if (standing >= floor) {
      const int merit = max(standing, min(keep + SLIP_LEVELS, MAX_ACTIVATION));
      rank += keep * DITHERS + (merit >= sure ? SURE_RANK : 0);
      atomicAdd(tallies + rank, 1u);
    }
    stored.answer = grade.disparity() | Grade::Rank::put(rank);
    likely = standing > EVEN_LEVEL ? grade.confidence() : 0;
  }
  likely = warp_sum(likely);
  if (threadIdx.x == 0 && likely) atomicAdd(tallies + RANKS, likely);
}

// Starts the frame's summary, with the highest rank that keeps the wanted share. One block, in which
// a thread takes the dithers of one score.
KERNEL(CUT_THREADS)
find_cut(u32* __restrict__ tallies, u32* __restrict__ summary, int length, int keep) {
  __shared__ u32 of_score[CUT_THREADS];
  const int score = threadIdx.x;
  u32* const counts = tallies + score * DITHERS;
  for (int i = score; i < length; i += CUT_THREADS) summary[i] = 0;
  u32 own = 0;
  for (int i = 0; i < DITHERS; ++i) own += counts[i];
  of_score[score] = own;
  __syncthreads();

  u32 eligible = 0, higher = 0;
#pragma unroll 8
  for (int other = 0; other < CUT_THREADS; ++other) {
    eligible += of_score[other];
    higher += other > score ? of_score[other] : 0;
  }
  const u32 wanted = (u64(eligible) * u32(keep) + 0xffff) >> 16;
  if (higher < wanted && wanted <= higher + own) {
    int dither = DITHERS;
    while (higher < wanted) higher += counts[--dither];
    summary[SUMMARY_CUT] = min(score * DITHERS + dither, SURE_RANK);
  }
  for (int i = 0; i < DITHERS; ++i) counts[i] = 0;
  if (score > 0) return;
  if (wanted == 0) summary[SUMMARY_CUT] = SURE_RANK;
  summary[SUMMARY_CONFIDENCE] = tallies[RANKS];
  tallies[RANKS] = 0;
}
