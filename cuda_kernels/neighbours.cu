// The cues that come from a cell's surroundings. A block stages those in shared memory, and the
// loops unroll, so that every offset is a constant and the cues stay in registers.

#define SET_CUE(cue, value) cues[CUE_##cue] = CUE_LEVEL(cue, value)
typedef int Cues[CUE_COUNT];

constexpr int REACH = MID_STRIDE * LINE_REACH;
static_assert(REACH >= 2 * FAR_STRIDE && MARGIN == 2 * WIDE_STRIDE, "the halos hold the grids");
static_assert(GRADE_ROWS % STRIP_ROWS == 0 && WARP % STRIP_CELLS == 0, "a tile has whole strips");
static_assert(Cell::Texture::SUM_END <= Cell::Residual::AT &&
                  Cell::Residual::SUM_END <= Cell::Failed::AT && Cell::Failed::SUM_END <= 32 &&
                  Cell::Repetition::SUM_END <= Cell::Cost::AT && Cell::Cost::SUM_END <= 32 &&
                  Cell::AtNearEnd::SUM_END <= 32,
              "the fields that are summed together have room");

// The wide grid's sums. Five strengths need nine bits, and all 25 eleven.
struct WideSums {
  using Repetition = Field<0, 10>;
  using AtNearEnd = Field<10, 5>;
  using Strength = Field<16, 11>;
};

// The sums over the 3x3 strips around one.
struct StripSums {
  u32 cost, dip, grey, periodicity, unique_detail;
  int risk;  // dip less cost, in the worst of the three rows
};

struct Surroundings {
  static constexpr int ROWS = GRADE_ROWS + 2 * REACH, PITCH = WARP + 2 * REACH;
  static constexpr int WIDE_PITCH = WARP + 2 * MARGIN;
  static constexpr int STRIPS_ACROSS = WARP / STRIP_CELLS;
  static constexpr int STRIPS = GRADE_ROWS / STRIP_ROWS * STRIPS_ACROSS;

  Cell cells[ROWS][PITCH];
  u32 wide[GRADE_ROWS][WIDE_PITCH];  // the wide grid's sums down each column
  StripSums twins[STRIPS];
  u32 frame_cost, frame_at_end, frame_strong;

  // Every thread of the block calls this, for its own cell.
  INLINE void stage(const Frame& frame, const Cell* __restrict__ plane,
                    const Twin* __restrict__ strips, const u32* tallies, int row, int column) {
    const int last_row = frame.rows + 2 * MARGIN - 1;
    const auto cell_at = [&](int y, int x) {
      return fetch(plane, mad16(min(y, last_row), frame.cell_pitch, min(x, frame.cell_pitch - 1)));
    };
#pragma unroll
    for (int y = 0; y < ROWS; y += GRADE_ROWS)
#pragma unroll
      for (int x = 0; x < PITCH; x += WARP)
        if (y + threadIdx.y < ROWS && x + threadIdx.x < PITCH)
          cells[y + threadIdx.y][x + threadIdx.x] =
              cell_at(row + y + MARGIN - REACH, column + x + MARGIN - REACH);

#pragma unroll
    for (int x = 0; x < WIDE_PITCH; x += WARP) {
      if (x + threadIdx.x >= WIDE_PITCH) continue;
      u32 strength = 0, traits = 0;
#pragma unroll
      for (int i = 0; i < 5; ++i) {
        const Cell cell = cell_at(row + WIDE_STRIDE * i, column + x);
        strength += cell.match & Cell::Strength::MASK;
        traits += cell.traits & (Cell::Repetition::MASK | Cell::AtNearEnd::MASK);
      }
      wide[threadIdx.y][x + threadIdx.x] =
          WideSums::Strength::put(Cell::Strength::sum_of(strength)) |
          WideSums::AtNearEnd::put(Cell::AtNearEnd::sum_of(traits)) |
          WideSums::Repetition::put(Cell::Repetition::sum_of(traits));
    }

    if (threadIdx.y == GRADE_ROWS - 1 && threadIdx.x < STRIPS) sum_strips(frame, strips);
    if (threadIdx.y == GRADE_ROWS - 2 && threadIdx.x == 0) {
      frame_cost = tallies[TALLY_STRONG_COST] / max(tallies[TALLY_STRONG], 1u);
      const u32 count = frame.rows * frame.columns;
      frame_at_end = FRAME_SHARE_SCALE * tallies[TALLY_NEAR_END] / count;
      frame_strong = FRAME_SHARE_SCALE * tallies[TALLY_STRONG] / count;
    }
    __syncthreads();
  }

  INLINE void sum_strips(const Frame& frame, const Twin* __restrict__ strips) {
    const int y = blockIdx.y * (GRADE_ROWS / STRIP_ROWS) + threadIdx.x / STRIPS_ACROSS;
    const int x = blockIdx.x * STRIPS_ACROSS + threadIdx.x % STRIPS_ACROSS;
    StripSums sums = {0, 0, 0, 0, 0, -3 * int(Twin::Cost::MAX)};
#pragma unroll
    for (int dy = -1; dy <= 1; ++dy) {
      const u32 line = mad16(min(max(y + dy, 0), frame.strip_rows - 1), frame.strip_columns);
      int cost = 0, dip = 0;
#pragma unroll
      for (int dx = -1; dx <= 1; ++dx) {
        const Twin strip = fetch(strips, line + min(max(x + dx, 0), frame.strip_columns - 1));
        const u32 twin = strip.likeness;
        sums.unique_detail += strip.unique_detail;
        cost += Twin::Cost::of(twin), dip += Twin::Dip::of(twin);
        sums.grey += Twin::Grey::of(twin), sums.periodicity += Twin::Periodicity::of(twin);
      }
      sums.cost += cost, sums.dip += dip, sums.risk = max(sums.risk, dip - cost);
    }
    twins[threadIdx.x] = sums;
  }
};

struct Survey {
  const Cell* centre;
  Cell own;
  int disparity;
  Cues cues;
  int smoothed;
  bool blank;  // part of a flat patch

  INLINE Survey(const Surroundings& around, u32 own_cues)
      : centre(&around.cells[threadIdx.y + REACH][threadIdx.x + REACH]), own(*centre),
        disparity(Cell::Disparity::of(own.match)) {
#pragma unroll
    for (int cue = 0; cue <= LAST_CURVE_CUE; ++cue)
      cues[cue] = own_cues >> CUE_BITS * cue & CUE_LEVELS - 1;
    const int near_pull = adjacent();
    // The fences keep the compiler from holding one pattern's cells for the next, and spilling.
    __threadfence_block();
    lines();
    __threadfence_block();
    const int mid_pull = mid_grid();
    __threadfence_block();
    const int far_cost = far_grid();
    __threadfence_block();
    wide_grid(&around.wide[threadIdx.y][threadIdx.x + MARGIN]);
    const int strip_row = threadIdx.y / STRIP_ROWS, strip = threadIdx.x / STRIP_CELLS;
    twins(around.twins[strip_row * Surroundings::STRIPS_ACROSS + strip], far_cost);
    SET_CUE(FRAME_COST, around.frame_cost);
    SET_CUE(FRAME_AT_END, around.frame_at_end);
    SET_CUE(FRAME_STRONG, around.frame_strong);
    SET_CUE(FLAW, OwnCues::Unanswered::of(own_cues) ? FLAW_UNANSWERED
                  : OwnCues::Capped::of(own_cues)   ? FLAW_CAPPED
                  : blank                           ? FLAW_BLANK
                                                    : 0);
    const int pull = cues[CUE_SHARPNESS] < BLUNT ? MID_GAIN * mid_pull : NEAR_GAIN * near_pull;
    smoothed = disparity + rounded_shift(pull, GAIN_SHIFT);
  }

  INLINE Cell at(int dy, int dx) const { return centre[dy * Surroundings::PITCH + dx]; }
  INLINE int disparity_at(int dy, int dx) const { return Cell::Disparity::of(at(dy, dx).match); }

  static INLINE int tolerance(int dy, int dx) {
    return CELL_STEPS + max(SLANT_DOWN * abs(dy), SLANT_ACROSS * abs(dx));
  }

  // How far a neighbour lies before the furthest that would agree. It is kept in the upper half of
  // the word, where one instruction both drops the other fields and adds.
  INLINE int lead(int dy, int dx) const {
    return (at(dy, dx).match << 16) + (u32(tolerance(dy, dx) - FLOOR_LEAN * dy - disparity) << 16);
  }

  INLINE bool agrees(int dy, int dx) const {
    return u32(lead(dy, dx)) <= u32(2 * tolerance(dy, dx)) << 16;
  }

  // The strength of a neighbour that agrees, still in its field's place.
  INLINE u32 support(int dy, int dx) const {
    return agrees(dy, dx) ? at(dy, dx).match & Cell::Strength::MASK : 0;
  }

  // Only opposite pairs smooth a disparity, so that a slope that ends at an edge is not bent.
  INLINE bool pair_agrees(int dy, int dx) const { return agrees(dy, dx) && agrees(-dy, -dx); }
  INLINE int bend(int dy, int dx) const {
    return disparity_at(dy, dx) + disparity_at(-dy, -dx) - 2 * disparity;
  }

  // Returns the pairs' pull.
  INLINE int adjacent() {
    u32 roughness = 0, near = 0;
    int pull = 0;
#pragma unroll
    for (int i = 5; i < 9; ++i) {
      const int dy = i / 3 - 1, dx = i % 3 - 1;
      roughness += capped_distance<LOW>(disparity, at(dy, dx).match, 2 * CELL_STEPS) +
                   capped_distance<LOW>(disparity, at(-dy, -dx).match, 2 * CELL_STEPS);
      near += support(dy, dx) + support(-dy, -dx);
      if (pair_agrees(dy, dx)) pull += bend(dy, dx);
    }
    SET_CUE(ROUGHNESS, roughness);
    SET_CUE(NEAR_SUPPORT, Cell::Strength::sum_of(near));
    return pull;
  }

  INLINE void lines() {
    u32 left = 0, right = 0, column = 0;
    int side = TEXTURE_SIDE_ZERO;
    u32 evidence = Cell::Evidence::of(own.traits), texture = Cell::Texture::of(own.traits);
#pragma unroll
    for (int step = 1; step <= LINE_REACH; ++step) {
      left += support(0, -step), right += support(0, step);
      column += support(MID_STRIDE * step, 0) + support(-MID_STRIDE * step, 0);
      const u32 one = at(0, -step).traits, other = at(0, step).traits;
      evidence += Cell::Evidence::of(one) + Cell::Evidence::of(other);
      texture += Cell::Texture::of(one) + Cell::Texture::of(other);
      if (step <= SIDE_REACH) side += Cell::Texture::of(other) - Cell::Texture::of(one);
    }
    SET_CUE(LEFT_SUPPORT, Cell::Strength::sum_of(left));
    SET_CUE(RIGHT_SUPPORT, Cell::Strength::sum_of(right));
    SET_CUE(COLUMN_SUPPORT, Cell::Strength::sum_of(column));
    SET_CUE(ROW_EVIDENCE, evidence);
    SET_CUE(ROW_TEXTURE, texture);
    SET_CUE(TEXTURE_SIDE, max(side, 0));
    const int sides = max(min(disparity_at(0, -RIDGE_NEAR), disparity_at(0, -RIDGE_FAR)),
                          min(disparity_at(0, RIDGE_NEAR), disparity_at(0, RIDGE_FAR)));
    SET_CUE(RIDGE, max(disparity - sides + RIDGE_ZERO, 0));
  }

  // A count and a sum of values, in the two halves of one word.
  static constexpr u32 ONE_MORE = 1 << 16;

  // Returns the pairs' pull.
  INLINE int mid_grid() {
    u32 mid = 0, like_support = 0, likenesses = 0, behind = 0, traits = 0, alike = 0;
    int pull = 0, in_line = 0;
    const auto visit = [&](int dy, int dx) {
      const Cell other = at(dy, dx);
      const int step = __sad(Cell::Grey::of(other.match), Cell::Grey::of(own.match), 0);
      const u32 likeness = max(LIKENESS_RANGE - step, 0);
      mid += support(dy, dx);
      like_support = mad16<HIGH, LOW>(support(dy, dx), likeness, like_support);
      likenesses += likeness;
      if (lead(dy, dx) < 0) behind += likeness + ONE_MORE;
      traits += other.traits & (Cell::Texture::MASK | Cell::Residual::MASK | Cell::Failed::MASK);
      if (abs(dy) <= MID_STRIDE && abs(dx) <= MID_STRIDE && step == 0) alike |= other.traits;
    };
    visit(0, 0);
#pragma unroll
    for (int i = GRID_CELLS / 2 + 1; i < GRID_CELLS; ++i) {
      const int dy = MID_STRIDE * (i / 5 - 2), dx = MID_STRIDE * (i % 5 - 2);
      visit(dy, dx), visit(-dy, -dx);
      if (pair_agrees(dy, dx) && u32(bend(dy, dx) + MAX_BEND) <= 2 * MAX_BEND)
        pull += bend(dy, dx), ++in_line;
    }
    SET_CUE(MID_SUPPORT, Cell::Strength::sum_of(mid));
    SET_CUE(LIKE_SUPPORT, like_support >> LIKENESS_SHIFT);
    SET_CUE(LIKENESS, likenesses);
    SET_CUE(BEHIND, half_of<HIGH>(behind));
    SET_CUE(LIKE_BEHIND, half_of<LOW>(behind));
    SET_CUE(FLATNESS, in_line);
    SET_CUE(MID_FAILURES, Cell::Failed::sum_of(traits));
    SET_CUE(MID_TEXTURE, Cell::Texture::sum_of(traits));
    const u32 expected = mad16(Cell::Residual::of(own.traits), GRID_CELLS);
    SET_CUE(RESIDUAL, __sad(Cell::Residual::sum_of(traits), expected, 0));
    // A flat patch's rim has a descriptor, but the same grey as the flat cells next to it.
    blank = Cell::Flat::of(alike);
    return pull;
  }

  // Returns the value of FAR_COST.
  INLINE int far_grid() {
    u32 agreeing = 0, traits = 0;  // their count lies below their strength
#pragma unroll
    for (int i = 0; i < GRID_CELLS; ++i) {
      const int dy = FAR_STRIDE * (i / 5 - 2), dx = FAR_STRIDE * (i % 5 - 2);
      if (agrees(dy, dx)) agreeing += (at(dy, dx).match & Cell::Strength::MASK) + 1;
      traits += at(dy, dx).traits & (Cell::Repetition::MASK | Cell::Cost::MASK);
    }
    const int cost = Cell::Cost::sum_of(traits) >> 1;
    SET_CUE(FAR_SUPPORT, Cell::Strength::sum_of(agreeing));
    SET_CUE(FAR_AGREEMENT, half_of<LOW>(agreeing));
    SET_CUE(FAR_COST, cost);
    SET_CUE(FAR_REPETITION, Cell::Repetition::sum_of(traits));
    SET_CUE(SLANT, __sad(disparity_at(FAR_STRIDE, 0), disparity_at(-FAR_STRIDE, 0), 0));
    return cost;
  }

  INLINE void wide_grid(const u32* columns) {
    u32 sums = 0;
#pragma unroll
    for (int i = -2; i <= 2; ++i) sums += columns[WIDE_STRIDE * i];
    SET_CUE(WIDE_STRENGTH, WideSums::Strength::of(sums));
    SET_CUE(WIDE_AT_END, WideSums::AtNearEnd::of(sums));
    SET_CUE(WIDE_REPETITION, WideSums::Repetition::of(sums));
  }

  INLINE void twins(const StripSums& sums, int far_cost) {
    const int margin = int(mad16(sums.cost, TWIN_GAIN) >> TWIN_GAIN_SHIFT) - far_cost;
    SET_CUE(TWIN_COST, sums.cost);
    SET_CUE(TWIN_DIP, sums.dip);
    SET_CUE(TWIN_MARGIN, max(margin + TWIN_MARGIN_ZERO, 0));
    SET_CUE(TWIN_GREY, sums.grey);
    SET_CUE(PERIODICITY, sums.periodicity);
    SET_CUE(UNIQUE_DETAIL, sums.unique_detail);
    SET_CUE(ALIAS_RISK, max(sums.risk + (far_cost >> ROW_GAIN_SHIFT) + ALIAS_RISK_ZERO, 0));
  }
};
