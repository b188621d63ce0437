// From cues to a rank and a confidence byte, and the histogram of ranks. One thread a cell.

KERNEL(TILE_THREADS)
grade(const Cell* __restrict__ cells, const u32* __restrict__ own_cues,
      const short* __restrict__ logits, const u8* __restrict__ level_confidence,
      Grade* __restrict__ grades, u32* tallies, int height, int width) {
  const Frame frame(height, width);
  const int row = blockIdx.y * TILE_ROWS + threadIdx.y, column = blockIdx.x * 32 + threadIdx.x;
  if (row >= frame.rows || column >= frame.columns) return;
  const int index = row * frame.columns + column;

  Survey survey(cells + (row + MARGIN) * frame.cell_pitch + column + MARGIN, frame.cell_pitch);
  int(&cues)[CUE_COUNT] = survey.cues;
  const u32 packed = own_cues[index];
#pragma unroll
  for (int cue = 0; cue <= CUE_BRIGHTNESS; ++cue) cues[cue] = packed >> 5 * cue & 31;
  SET_CUE(FRAME_COST, tallies[TALLY_STRONG_COST] / max(tallies[TALLY_STRONG], 1u));
  SET_CUE(FRAME_AT_END, 256 * tallies[TALLY_NEAR_END] / u32(frame.rows * frame.columns));

  int logit = 0;
#define ADD_TABLE(table, one, other) \
  logit += logits[(table * CUE_LEVELS + cues[one]) * CUE_LEVELS + cues[other]];
  FOR_EACH_TABLE(ADD_TABLE)
#undef ADD_TABLE

  int level = min(max((logit >> LOGIT_SHIFT) + EVEN_LEVEL, BLANK_LEVEL + 1), survey.level_limit);
  if (survey.own.flags & UNANSWERED) level = 0;
  const u32 rank = level * DITHERS + (7 * column + 11 * row) % DITHERS;
  grades[index] = {u32(survey.smoothed), rank, survey.own.grey, level_confidence[level]};
  atomicAdd(tallies + TALLY_HISTOGRAM + rank, 1u);
}
