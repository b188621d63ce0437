// From cues to an answer with its confidence and rank, and the ranks' histogram. One thread a cell.

INLINE int level_of(int logit) {
  return min(max((logit >> LOGIT_SHIFT) + EVEN_LEVEL, BLANK_LEVEL + 1), LEVELS - 1);
}

INLINE int own_logit(int sum) { return min(max(sum - HEAD_ZERO, -MAX_LOGIT), MAX_LOGIT); }

template <typename Entry>
INLINE Entry table_entry(const Entry* __restrict__ tables, int table, int one, int other) {
  const Entry* const first = bytes_on(tables, sizeof(Entry) * (one * CUE_LEVELS + other));
  return __ldg(first + table * CUE_LEVELS * CUE_LEVELS);
}

struct Answer {
  int disparity, level, safety;
  bool inherited;
};

// The likelier of the cell's own answer and the one that it inherits.
INLINE Answer choose(Survey& survey, const Inheritance& inheritance, bool answered, int scale,
                     const u32* __restrict__ logits, const uint2* __restrict__ heads) {
  Cues& cues = survey.cues;
  // Each word holds an answer's logit (LOW) and its safety's (HIGH).
  u32 alone = 0;
#define ADD_TABLE(table, one, other) alone += table_entry(logits, table, cues[one], cues[other]);
  FOR_EACH_TABLE(ADD_TABLE)
#undef ADD_TABLE
  const int logit = own_logit(half_of<LOW>(alone)), safety = own_logit(half_of<HIGH>(alone));
  inheritance.set_cues(cues, survey.smoothed, answered ? level_of(logit) : 0, scale);

  u32 own = 0, inherited = 0;
#define ADD_TABLE(table, one, other)                                      \
  {                                                                       \
    const uint2 entry = table_entry(heads, table, cues[one], cues[other]); \
    own += entry.x, inherited += entry.y;                                 \
  }
  FOR_EACH_FUSION_TABLE(ADD_TABLE)
#undef ADD_TABLE
  const int own_level = answered ? level_of(logit + half_of<LOW>(own) - HEAD_ZERO) : 0;
  const int other_level = inheritance.exists() ? level_of(half_of<LOW>(inherited) - HEAD_ZERO) : 0;
  const bool inherits = other_level > (answered ? own_level + INHERIT_MARGIN : 0);
  const int safety_sum = inherits ? half_of<HIGH>(inherited) : safety + half_of<HIGH>(own);
  return {inherits ? inheritance.disparity : survey.smoothed, inherits ? other_level : own_level,
          level_of(safety_sum - HEAD_ZERO), inherits};
}

INLINE bool on_ridge(const Answer& answer, const Cues& cues) {
  const int least_support = cues[CUE_COARSE_LEVEL] ? RIDGE_SUPPORT : LONE_RIDGE_SUPPORT;
  return !answer.inherited && cues[CUE_RIDGE] >= SPARED_RIDGE && cues[CUE_NEAR_END] > 0 &&
         cues[CUE_ROW_TEXTURE] >= RIDGE_TEXTURE && cues[CUE_MID_SUPPORT] >= least_support;
}

INLINE bool is_plain_or_near(const Answer& answer, const Cues& cues) {
  const bool is_plain = cues[CUE_MID_TEXTURE] <= PLAIN_TEXTURE &&
                        cues[CUE_COARSE_LEVEL] >= PLAIN_LEVEL && answer.level >= PLAIN_CONFIDENCE;
  return answer.inherited && (cues[CUE_BEYOND] > IN_RANGE ? answer.safety >= NEAR_SAFETY : is_plain);
}

KERNEL(WARP * GRADE_ROWS, GRADE_BLOCKS)
grade(const Cell* __restrict__ cells, const u32* __restrict__ own_cues,
      const Twin* __restrict__ strips, const Grade* __restrict__ coarse_grades,
      const u32* __restrict__ logits, const uint2* __restrict__ heads,
      const u8* __restrict__ level_confidence, Grade* __restrict__ grades, u32* tallies, int height,
      int width, int min_disparity, int scale, int has_coarser) {
  __shared__ Surroundings around;
  const Frame frame(height, width);
  const int row = blockIdx.y * GRADE_ROWS + threadIdx.y, column = blockIdx.x * WARP + threadIdx.x;
  around.stage(frame, cells, strips, tallies, row, column);
  if (row >= frame.rows || column >= frame.columns) return;
  const u32 index = mad16(row, frame.columns, column), own = own_cues[index];

  Survey survey(around, own);
  __threadfence_block();  // as in Survey
  const int grey = Cell::Grey::of(survey.own.match);
  const Inheritance inheritance =
      has_coarser ? Inheritance(frame, coarse_grades, row, column, grey, min_disparity)
                  : Inheritance();
  const Answer answer =
      choose(survey, inheritance, !OwnCues::Unanswered::of(own), scale, logits, heads);

  // The rank keeps what is unproven out of the cloud, and leaves the confidence to tell the truth.
  const bool coarse_unsound = Grade::Unsound::of(inheritance.grade.looks);
  const bool is_ridge = on_ridge(answer, survey.cues);
  const int periodicity = survey.cues[CUE_ANY_PERIODICITY];
  const bool may_alias = answer.inherited && periodicity >= PERIODIC;
  const bool capped = answer.inherited ? coarse_unsound : OwnCues::Capped::of(own);
  const int needed = is_ridge ? RIDGE_SAFETY : may_alias ? PERIODIC_SAFETY : PROVEN_SAFETY;
  const bool is_proven =
      (answer.safety >= needed && !capped) || (is_ridge && periodicity < SINGLE_RIDGE);
  const bool vouched_for = is_proven && !coarse_unsound &&
                           (answer.inherited || inheritance.agrees_with(survey.smoothed));
  const bool blank = survey.blank && !vouched_for;
  const int limit = blank ? BLANK_LEVEL : is_proven ? LEVELS : EVEN_LEVEL;
  const u32 dither = mad16(column, DITHER_ACROSS, mad16(row, DITHER_DOWN)) % DITHERS;
  const u32 rank = min(answer.level, limit) * DITHERS + dither;
  const bool spared = is_ridge || is_plain_or_near(answer, survey.cues);

  grades[index] = {
      Grade::Disparity::put(answer.disparity) | Grade::Rank::put(rank) | Grade::Spared::put(spared),
      Grade::Grey::put(grey) | Grade::Confidence::put(level_confidence[answer.level]) |
          Grade::Level::put(CUE_LEVEL(OWN_LEVEL, max(answer.level - LEVEL_CUE_ZERO, 0))) |
          Grade::Safety::put(CUE_LEVEL(OWN_LEVEL, max(answer.safety - LEVEL_CUE_ZERO, 0))) |
          Grade::Periodicity::put(periodicity) |
          Grade::Unsound::put(blank || capped)};
  if (scale == 0) atomicAdd(tallies + TALLY_HISTOGRAM + rank, 1u);
}
