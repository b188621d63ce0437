// Each cell's peak and the exact reverse match, for rows.cu. A warp takes a tile of filtered
// curves with a cell in each lane, so that reducing over the candidates needs no shuffles.

constexpr int CURVE_PITCH = CURVE_PAIRS + 1;  // odd, so that lanes read different banks
typedef u32 Curves[TILE][CURVE_PITCH];

// A bid is a key less its slot. That is one offset for all of a cell's costs, so bids stand in for
// them; and one for all that compete for a slot, so the lowest bid has the lowest key.
constexpr int NO_BID = 0x7fffffff;
static_assert(SLICE <= 64, "a slice's candidates fit a mask");
constexpr int BID_PAIRS = TILE + (CURVE_PAIRS + WARP - 1) / WARP * WARP;
typedef int Bids[2][BID_PAIRS];  // the lowest for each of a tile's even and odd slots

// One slice of a cell's curve, as bids, with a neighbour at each end.
class Slice {
 public:
  INLINE Slice(const u32* curve, int first, int column) : first(first), offset(-2 * column) {
    const u32* const pairs = curve + first / 2;
    // With the upper half unknown, ptxas keeps one multiply where it would unpack and shift.
    const u32 scale = pack_halves(KEY_SCALE, column);
#pragma unroll
    for (int i = 0; i <= SLICE; ++i) {
      const u32 pair = pairs[i / 2];
      const int bid = i % 2 ? mad16<HIGH>(pair, scale, offset) : mad16<LOW>(pair, scale, offset);
      padded[i + 1] = exists(i) ? bid : padded[i];
    }
    padded[0] = first > 0 ? mad16<HIGH>(pairs[-1], scale, offset) : padded[1];
  }

  INLINE void place_bids(Bids& bids, int lane) const {
    int *const even = bids[0] + lane + first / 2, *const odd = bids[1] + lane + first / 2;
#pragma unroll
    for (int i = 0; i < SLICE; ++i)
      if (exists(i)) atomicMin((i % 2 ? odd : even) + i / 2, bid(i));
  }

  INLINE u32 best_key() const {
    int best = bid(0);
#pragma unroll
    for (int i = 1; i < min(SLICE, CANDIDATES); ++i) best = capped_sum(bid(i), i, best);
    return best - offset + first;
  }

  // The lowest sub-pixel floor of the dips that are not next to the winner.
  INLINE int rival(int winner) const {
    const u64 near = bit(winner - first - 1) | bit(winner - first) | bit(winner - first + 1);
    int lowest = 2 * (NO_COST * KEY_SCALE + offset);  // doubled, to stay whole
#pragma unroll
    for (int i = 0; i < SLICE; ++i) {
      const int below = bid(i - 1), above = bid(i + 1);
      const bool apart = !(u32(near >> i / 32 * 32) & 1u << i % 32);
      if (exists(i) && apart && bid(i) <= min(below, above))
        lowest = capped_sum(bid(i), bid(i) - int(__sad(below, above, 0)), lowest);
    }
    const int twice_the_floor = (lowest - 2 * offset) >> KEY_BITS;
    return max(twice_the_floor + 1, 0) / 2;
  }

 private:
  // The last slice is padded. For all but its padding, the compiler can settle this.
  INLINE bool exists(int i) const {
    return i < CANDIDATES - (SLICES - 1) * SLICE || (SLICES > 1 && first + i < CANDIDATES);
  }

  INLINE static u64 bit(int i) { return u32(i) < SLICE ? 1ull << i : 0; }

  INLINE int bid(int i) const { return padded[i + 1]; }

  int padded[SLICE + 2], first, offset;
};

INLINE Peak find_peak(const u32* curve, int column, Bids& bids) {
  u32 key = NO_KEY;
#pragma unroll 1
  for (int first = 0; first < CANDIDATES; first += SLICE) {
    const Slice slice(curve, first, column);
    slice.place_bids(bids, column % TILE);
    key = min(key, slice.best_key());
  }

  const int winner = key % KEY_SCALE;
  int rival = NO_COST;
#pragma unroll 1
  for (int first = 0; first < CANDIDATES; first += SLICE)
    rival = min(rival, Slice(curve, first, column).rival(winner));

  const u16* const costs = reinterpret_cast<const u16*>(curve);
  const auto cost_if_any = [&](int at) { return u32(at) < CANDIDATES ? costs[at] : NO_COST; };
  return {key, u16(min(cost_if_any(winner - 2), cost_if_any(winner + 2))), u16(rival),
          costs[max(winner - 1, 0)], costs[min(winner + 1, CANDIDATES - 1)]};
}

// Where one row's results go.
struct RowPeaks {
  Peak* peaks;
  u32 *reverse, *claims;  // by slot + 1: the best key of all, and the best of the winners
  int columns;

  INLINE void clear(int slots) const {
    for (int i = threadIdx.x % WARP; i < slots; i += WARP) reverse[i] = claims[i] = NO_KEY;
  }

  INLINE void reduce(int tile, const Curves& curves, Bids& bids) const {
    const u32 lane = threadIdx.x % WARP, column = tile * TILE + lane;
#pragma unroll
    for (int i = 0; i < BID_PAIRS; i += WARP) bids[0][i + lane] = bids[1][i + lane] = NO_BID;
    __syncwarp();
    if (int(column) < columns) {
      const Peak peak = find_peak(curves[lane], column, bids);
      peaks[column] = peak;
      atomicMin(claims + 1 + (2 * column + peak.key % KEY_SCALE), peak.key);
    }
    __syncwarp();
    const u32 slot = 2 * tile * TILE + lane;
#pragma unroll
    for (int i = 0; i < 2 * BID_PAIRS; i += WARP) {
      const int bid = bids[lane % 2][lane / 2 + i / 2];
      if (bid != NO_BID) atomicMin(reverse + slot + 1 + i, u32(bid) + slot + i);
    }
  }
};
