// What the later stages know of each cell. The records are plain words with named fields: with
// bit-fields, NVRTC 10.2 takes a record apart and rebuilds it byte by byte.

template <int FIRST, int WIDTH>
struct Field {
  static constexpr int AT = FIRST, END = FIRST + WIDTH;
  static constexpr u32 MAX = (1u << WIDTH) - 1, MASK = MAX << FIRST;
  static_assert(END <= 32, "a field lies within its word");

  static INLINE u32 put(u32 value) { return value << AT; }
  static INLINE u32 of(u32 word) { return word >> AT & MAX; }
};

struct __align__(8) Cell {
  u32 match, traits;

  using Disparity = Field<0, 16>;
  using Ratio = Field<16, 8>;
  using Grey = Field<24, 8>;

  using Texture = Field<0, 5>;
  using Repetition = Field<5, 5>;
  using Residual = Field<10, 7>;  // above -MAX_RESIDUAL
  using Cost = Field<17, 8>;
  using Failed = Field<25, 1>;
  using Outbid = Field<26, 1>;
  using Flat = Field<27, 1>;
  using Evidence = Field<28, 4>;
};

static_assert(RATIO_SCALE <= Cell::Ratio::MAX && MAX_TEXTURE <= Cell::Texture::MAX &&
                  MAX_REPETITION <= Cell::Repetition::MAX &&
                  2 * MAX_RESIDUAL <= Cell::Residual::MAX && MAX_EVIDENCE <= Cell::Evidence::MAX &&
                  MAX_AGGREGATED_COST >> COST_SHIFT <= Cell::Cost::MAX,
              "a cell's values fit their fields");

struct __align__(8) Grade {
  u32 answer, looks;

  using Disparity = Field<0, 16>;
  using Rank = Field<16, 16>;

  using Grey = Field<0, 8>;
  using Confidence = Field<8, 8>;
  using Level = Field<16, 8>;
  using Keep = Field<24, 8>;  // 0 where a hard fact forbids it

  INLINE int disparity() const { return Disparity::of(answer); }
  INLINE u32 rank() const { return Rank::of(answer); }
  INLINE int grey() const { return Grey::of(looks); }
  INLINE u32 confidence() const { return Confidence::of(looks); }
};

// How a strip of the left image resembles the rest of its row.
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
