// The cues that come from a cell's surroundings. The loops unroll, so the cues stay in registers.

#define SET_CUE(cue, value) cues[CUE_##cue] = CUE_LEVEL(cue, value)

struct Neighbour {
  Cell cell;
  int difference;  // of the disparities
  bool agrees, behind;
  int support;  // its strength, if it agrees
};

struct Survey {
  const Cell* __restrict__ centre;
  int pitch;
  Cell own;
  int cues[CUE_COUNT];
  int smoothed, level_limit;

  INLINE Survey(const Cell* __restrict__ centre, int pitch)
      : centre(centre), pitch(pitch), own(fetch(centre, 0)) {
    adjacent();
    const int column_support = lines();
    int mid_support = 0, texture = 0, far_support = 0;
    const bool blank = mid_grid(mid_support, texture);
    const int repetition = far_grid(far_support) + wide_grid();

    const int evidence = min(mid_support, 2 * far_support) + texture;
    const bool doubtful = repetition > far_support + column_support || evidence < MIN_EVIDENCE;
    level_limit = blank                ? BLANK_LEVEL
                  : own.flags & CAPPED ? CAPPED_LEVEL
                  : doubtful           ? DOUBTFUL_LEVEL
                                       : LEVELS - 1;
  }

  INLINE Neighbour at(int dy, int dx) const {
    const Cell cell = fetch(centre + dy * pitch, dx);
    const int difference = int(cell.disparity) - int(own.disparity);
    const int tolerance = CELL_STEPS + max(SLANT_DOWN * abs(dy), SLANT_ACROSS * abs(dx));
    const int surprise = difference - FLOOR_LEAN * dy;
    const bool agrees = abs(surprise) <= tolerance;
    return {cell, difference, agrees, surprise < -tolerance, agrees ? int(cell.strength) : 0};
  }

  INLINE void adjacent() {
    int roughness = 0, support = 0, pull = 0;
#pragma unroll
    for (int i = 5; i < 9; ++i) {
      const int dy = i / 3 - 1, dx = i % 3 - 1;
      const Neighbour one = at(dy, dx), other = at(-dy, -dx);
      roughness += min(abs(one.difference), 2 * CELL_STEPS);
      roughness += min(abs(other.difference), 2 * CELL_STEPS);
      support += one.support + other.support;
      // Only opposite pairs count, so that a slope that ends at an edge is not bent.
      if (one.agrees && other.agrees) pull += one.difference + other.difference;
    }
    smoothed = int(own.disparity) + ((7 * pull + 32) >> 6);
    SET_CUE(ROUGHNESS, roughness);
    SET_CUE(NEAR_SUPPORT, support);
  }

  INLINE int lines() {
    int right = 0, vertical = 0;
#pragma unroll
    for (int step = 1; step <= LINE_REACH; ++step) {
      right += at(0, step).support;
      vertical += at(MID_STRIDE * step, 0).support + at(-MID_STRIDE * step, 0).support;
    }
    SET_CUE(RIGHT_SUPPORT, right);
    SET_CUE(COLUMN_SUPPORT, vertical);
    return vertical;
  }

  template <int STRIDE, typename Visit>
  INLINE void for_grid(Visit visit) const {
#pragma unroll 1
    for (int i = -2; i <= 2; ++i)
#pragma unroll
      for (int j = -2; j <= 2; ++j) visit(at(STRIDE * i, STRIDE * j), abs(i) <= 1 && abs(j) <= 1);
  }

  // Returns whether the cell is blank.
  INLINE bool mid_grid(int& support, int& texture) {
    int like_support = 0, behind = 0, failures = 0, residual = -25 * own.residual, twins = 0;
    for_grid<MID_STRIDE>([&](const Neighbour& other, bool inner) {
      const int likeness = max(LIKENESS_RANGE - abs(int(other.cell.grey) - int(own.grey)), 0);
      support += other.support;
      like_support += other.support * likeness;
      behind += other.behind ? likeness : 0;
      failures += other.cell.flags & REVERSE_FAILED;
      texture += other.cell.texture;
      residual += other.cell.residual;
      if (inner && likeness == LIKENESS_RANGE) twins |= other.cell.flags;
    });
    SET_CUE(MID_SUPPORT, support);
    SET_CUE(LIKE_SUPPORT, like_support >> 4);
    SET_CUE(LIKE_BEHIND, behind);
    SET_CUE(MID_FAILURES, failures);
    SET_CUE(MID_TEXTURE, texture);
    SET_CUE(RESIDUAL, abs(residual));
    // A flat patch's rim has a descriptor, but the same grey as the flat cells next to it.
    return twins & FLAT;
  }

  // This grid and the next return their repetition.
  INLINE int far_grid(int& support) {
    int agreement = 0, cost = 0, repetition = 0;
    for_grid<FAR_STRIDE>([&](const Neighbour& other, bool) {
      support += other.support;
      agreement += other.agrees;
      cost += other.cell.cost;
      repetition += other.cell.repetition;
    });
    SET_CUE(FAR_SUPPORT, support);
    SET_CUE(FAR_AGREEMENT, agreement);
    SET_CUE(FAR_COST, cost >> 1);
    SET_CUE(FAR_REPETITION, repetition);
    return repetition;
  }

  INLINE int wide_grid() {
    int strength = 0, at_end = 0, repetition = 0;
    for_grid<WIDE_STRIDE>([&](const Neighbour& other, bool) {
      strength += other.cell.strength;
      at_end += other.cell.flags & AT_NEAR_END;
      repetition += other.cell.repetition;
    });
    SET_CUE(WIDE_STRENGTH, strength);
    SET_CUE(WIDE_AT_END, at_end >> 1);
    SET_CUE(WIDE_REPETITION, repetition);
    return repetition;
  }
};
