// What the later stages know of each cell. The records are plain words with named fields: with
// bit-fields, NVRTC 10.2 takes a record apart and rebuilds it byte by byte.

template <int FIRST, int WIDTH>
struct Field {
  static constexpr int AT = FIRST, END = FIRST + WIDTH;
  static constexpr u32 MAX = (1u << WIDTH) - 1, MASK = MAX << FIRST;
  static_assert(END <= 32, "a field lies within its word");

  static INLINE u32 put(u32 value) { return value << AT; }
  static INLINE u32 of(u32 word) { return word >> AT & MAX; }

  // Masked words of up to 32 cells can be added, if each field has room to grow.
  static constexpr int SUM_END = END + 5;
  static INLINE u32 sum_of(u32 sums) { return sums >> AT & (MAX << 5 | 31); }
};

struct __align__(8) Cell {
  u32 match, traits;

  using Disparity = Field<0, 16>;
  using Strength = Field<16, 8>;
  using Grey = Field<24, 8>;

  // The traits are interleaved so that those which one grid sums lie apart.
  using Texture = Field<0, 5>;
  using Repetition = Field<5, 5>;
  using Residual = Field<10, 7>;  // above -MAX_RESIDUAL
  using Cost = Field<17, 8>;
  using Failed = Field<25, 1>;
  using AtNearEnd = Field<26, 1>;
  using Flat = Field<27, 1>;
  using Evidence = Field<28, 4>;
};

static_assert(MAX_STRENGTH <= Cell::Strength::MAX && MAX_TEXTURE <= Cell::Texture::MAX &&
                  MAX_REPETITION <= Cell::Repetition::MAX &&
                  2 * MAX_RESIDUAL <= Cell::Residual::MAX && MAX_EVIDENCE <= Cell::Evidence::MAX &&
                  MAX_AGGREGATED_COST >> COST_SHIFT <= Cell::Cost::MAX,
              "a cell's values fit their fields");

// The word that only the cell itself reads: the cues of its curve, then two flags.
struct OwnCues {
  using Capped = Field<30, 1>;
  using Unanswered = Field<31, 1>;
};
static_assert((LAST_CURVE_CUE + 1) * CUE_BITS <= OwnCues::Capped::AT, "the curve's cues fit");

struct __align__(8) Grade {
  u32 answer, looks;

  using Disparity = Field<0, 16>;
  using Rank = Field<16, 15>;
  using Spared = Field<31, 1>;

  using Grey = Field<0, 8>;
  using Confidence = Field<8, 8>;
  // What the next finer scale inherits.
  using Level = Field<16 + HINT_LEVEL, CUE_BITS>;
  using Safety = Field<16 + HINT_SAFETY, CUE_BITS>;
  using Periodicity = Field<16 + HINT_PERIODICITY, CUE_BITS>;
  using Unsound = Field<16 + HINT_UNSOUND, 1>;

  INLINE int disparity() const { return Disparity::of(answer); }
  INLINE u32 rank() const { return Rank::of(answer); }
  INLINE int grey() const { return Grey::of(looks); }
  INLINE u32 confidence() const { return Confidence::of(looks); }
};

static_assert(RANKS <= Grade::Rank::MAX &&
                  (CANDIDATES << (MAX_SCALES - 1)) * CELL_STEPS - 1 <= Grade::Disparity::MAX,
              "a grade's values fit their fields");

// How a strip of the left image resembles the rest of its row; see the TWIN cues.
struct __align__(8) Twin {
  u32 likeness, unique_detail;

  using Cost = Field<0, 8>;
  using Dip = Field<8, 8>;
  using Grey = Field<16, 8>;
  using Periodicity = Field<24, 8>;
};

// One 64-bit load through the read-only cache.
template <typename Record>
INLINE Record fetch(const Record* __restrict__ records, u32 index) {
  const uint2 words = __ldg(bytes_on(reinterpret_cast<const uint2*>(records), 8 * index));
  return {words.x, words.y};
}

// A pixel among its four closest cells: its own, the one beside it, the one above or below, and
// the corner. To the next finer scale, such a pixel is a cell.
struct Follower {
  Grade chosen;
  int mismatch;  // in grey, with the handicap
  int pull = 0;  // towards the cells that agree, in shares of a cell step

  INLINE Follower(const Grade (&closest)[4], int grey)
      : chosen(closest[0]), mismatch(__sad(closest[0].grey(), grey, 0)) {
    const int handicaps[] = {0, SIDE_HANDICAP, SIDE_HANDICAP, CORNER_HANDICAP};
    const int shares[] = {OWN_SHARE, SIDE_SHARE, SIDE_SHARE, CORNER_SHARE};
#pragma unroll
    for (int i = 1; i < 4; ++i) {
      const int step = __sad(closest[i].grey(), grey, 0), challenge = step ? step + handicaps[i] : 0;
      if (challenge < mismatch) mismatch = challenge, chosen = closest[i];
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int difference = closest[i].disparity() - chosen.disparity();
      if (u32(difference + BLEND_TOLERANCE) <= 2 * BLEND_TOLERANCE) pull += shares[i] * difference;
    }
  }

  // The disparity, in steps that are 2**FINER times as fine as the cells'.
  template <int FINER>
  INLINE int disparity() const {
    return (chosen.disparity() << FINER) + rounded_shift(pull, SHARE_SHIFT - FINER);
  }
};
