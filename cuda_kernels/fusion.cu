// What a cell inherits from the next coarser scale, and the cues that set it beside its own answer.

struct Inheritance {
  int disparity = 0;
  Grade grade = {};  // of the coarse cell that it follows; its Level is 0 where it has no answer
  int spread = 0, mismatch = 0;

  INLINE bool exists() const { return Grade::Level::of(grade.looks); }

  // At the coarsest scale there is none.
  INLINE Inheritance() {}

  INLINE Inheritance(const Frame& frame, const Grade* __restrict__ coarse_grades, int row,
                     int column, int grey, int min_disparity) {
    const Frame coarse(frame.rows, frame.columns);
    const int other_row = min(max(row / 2 + (row % 2 ? 1 : -1), 0), coarse.rows - 1);
    const int other_column = min(max(column / 2 + (column % 2 ? 1 : -1), 0), coarse.columns - 1);
    Grade closest[4];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      closest[i] = fetch(coarse_grades, mad16(i / 2 ? other_row : row / 2, coarse.columns,
                                              i % 2 ? other_column : column / 2));
    const Follower follower(closest, grey);
    grade = follower.chosen, mismatch = follower.mismatch;
    // The coarser search starts at half of min_disparity, rounded up.
    disparity = follower.disparity<1>() + (min_disparity & 1) * CELL_STEPS;

#pragma unroll
    for (int i = 0; i < 4; ++i)
      spread = max(spread, int(__sad(closest[i].disparity(), grade.disparity(), 0)));
    const int right_x = 2 * column - min_disparity - u32(disparity) / CELL_STEPS;
    if (u32(right_x) >= u32(frame.width) || !exists())
      grade.looks &= ~(Grade::Level::MASK | Grade::Safety::MASK);
  }

  INLINE bool agrees_with(int own) const {
    return exists() && __sad(disparity, own, 0) <= SAME_ANSWER;
  }

  INLINE void set_cues(Cues& cues, int own, int own_level, int scale) const {
    const int nearer = exists() ? disparity - own : 0, safety = Grade::Safety::of(grade.looks);
    const auto vote = [&](int level) {
      const int weight = max(level - SILENT_VOTE, 0);
      return VOTE_ZERO + (agrees_with(own) ? weight : -weight);
    };
    SET_CUE(OWN_LEVEL, max(own_level - LEVEL_CUE_ZERO, 0));
    cues[CUE_COARSE_LEVEL] = Grade::Level::of(grade.looks);
    cues[CUE_COARSE_SAFETY] = safety;
    SET_CUE(COARSE_SPREAD, spread);
    SET_CUE(COARSE_MISMATCH, mismatch);
    SET_CUE(GAP, exists() ? abs(nearer) : FULL_GAP);
    SET_CUE(NEARER, max(nearer + NEARER_ZERO, 0));
    const int nearest = (u32(own + max(nearer, 0)) << scale) / CELL_STEPS;
    SET_CUE(BEYOND, max(nearest - CANDIDATES + BEYOND_ZERO, 0));
    SET_CUE(OWN_VOTE, vote(cues[CUE_OWN_LEVEL]));
    SET_CUE(COARSE_VOTE, vote(safety));
    cues[CUE_ANY_PERIODICITY] =
        max(cues[CUE_PERIODICITY], int(Grade::Periodicity::of(grade.looks)));
  }
};
