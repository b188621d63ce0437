// What the search found, as the network's first inputs.

// A word of a plane of answers.
struct Answer {
  using Disparity = Field<0, 16>;
  using Level = Field<16, 7>;  // 0 for no answer
  using Blank = Field<23, 1>;  // only the search's own answers tell
  using Grey = Field<24, 8>;
};

// One scale's search. It has no candidates where that scale is not searched.
struct Search {
  const u64* words;
  const short* gradients;
  int width, min_disparity, candidates, slots;
};

// A cell's descriptor, for the search's cost of any match before aggregation.
struct RawCost {
  const Search& search;
  u64 word;
  int gradient, row_start, first_slot;

  INLINE RawCost(const Search& search, const Site& site)
      : search(search), row_start(mad16(site.row + VERTICAL_REACH, search.slots)),
        first_slot(2 * site.column + search.candidates - 1) {
    const u32 left = mad16(site.rows + 2 * VERTICAL_REACH, search.slots, row_start / 2 + site.column);
    word = __ldg(search.words + left), gradient = __ldg(search.gradients + left);
  }

  INLINE int at(int disparity) const {
    const int slot = first_slot - rounded_shift(disparity, CELL_SHIFT);
    const u32 right = row_start + max(slot, 0);
    const int other = __ldg(search.gradients + right);
    const int cost = match_cost(word, gradient, __ldg(search.words + right), other);
    return slot < 0 || other == OFF_IMAGE ? MAX_ACTIVATION : min(cost, MAX_RAW_COST);
  }
};

// The cells so far to the left, to the right, above and below. The frame's edge repeats.
struct Cross {
  Cell cells[4];
  int differences[4];  // in disparity

  INLINE Cross(const Cell* __restrict__ plane, const Site& site, int reach, int own)
      : cells{cell_at(plane, site, 0, -reach), cell_at(plane, site, 0, reach),
              cell_at(plane, site, -reach, 0), cell_at(plane, site, reach, 0)} {
#pragma unroll
    for (int i = 0; i < 4; ++i) differences[i] = Cell::Disparity::of(cells[i].match) - own;
  }

  static INLINE Cell cell_at(const Cell* __restrict__ plane, const Site& site, int down, int across) {
    const auto moved = [](int from, int step, int size) {
      return step < 0 ? max(from + step, 0) : step > 0 ? min(from + step, size - 1) : from;
    };
    const int column = moved(site.column, across, site.columns);
    return fetch(plane, mad16(moved(site.row, down, site.rows), site.columns, column));
  }

  INLINE int grey(int i) const { return Cell::Grey::of(cells[i].match); }
  INLINE int distance(int i, int shift) const { return abs(differences[i]) >> shift; }

  INLINE u32 distances(int shift) const {
    return group_of(distance(0, shift), distance(1, shift), distance(2, shift), distance(3, shift));
  }
};

// Two opposite cells pull only if they are in line with the cell, so a slope stays as it is.
INLINE int bend(int one, int opposite) {
  return abs(one + opposite) <= MAX_BEND && abs(one - opposite) <= MAX_RISE ? one + opposite : 0;
}

// Fills the first groups of `inputs`, and returns the search's own answer.
INLINE u32 describe_evidence(const Site& site, const Search& search, const Cell* __restrict__ cells,
                             const u32* __restrict__ shapes, const Twin* __restrict__ strips,
                             u32* inputs) {
  const Cell cell = Cross::cell_at(cells, site, 0, 0);
  const int own = Cell::Disparity::of(cell.match), grey = Cell::Grey::of(cell.match);
  const Cross next(cells, site, 1, own), near(cells, site, NEAR_REACH, own);
  const Cross far(cells, site, FAR_REACH, own);
  const auto corner = [&](int down, int across) {
    return int(Cell::Disparity::of(Cross::cell_at(cells, site, down, across).match)) - own;
  };
  int pull = bend(corner(-1, -1), corner(1, 1)) + bend(corner(-1, 1), corner(1, -1));
  int residual = 4 * Cell::Residual::of(cell.traits);
  bool flat = Cell::Flat::of(cell.traits);
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (i % 2) pull += bend(next.differences[i - 1], next.differences[i]);
    if (i % 2) pull += bend(near.differences[i - 1], near.differences[i]);
    residual -= Cell::Residual::of(near.cells[i].traits);
    flat |= Cell::Flat::of(near.cells[i].traits) && near.grey(i) == grey;
  }
  const bool blank = flat && (far.grey(0) == grey || far.grey(1) == grey);
  const int disparity = own + rounded_shift(SMOOTHING_GAIN * pull, SMOOTHING_SHIFT);
  const int cost = RawCost(search, site).at(disparity);

  const u32 strips_across = u32(site.columns + STRIP_CELLS - 1) / STRIP_CELLS;
  const Twin twin =
      fetch(strips, mad16(u32(site.row) / STRIP_ROWS, strips_across, u32(site.column) / STRIP_CELLS));
  const int flaws = Cell::Failed::of(cell.traits) + Cell::Outbid::of(cell.traits);
  const int edge_down = __sad(next.grey(2), grey, __sad(next.grey(3), grey, 0));
  const int behind = max(min(near.differences[0], far.differences[0]),
                         min(near.differences[1], far.differences[1]));

  inputs[0] = __ldg(shapes + mad16(site.row, site.columns, site.column));
  inputs[1] = group_of(Cell::Ratio::of(cell.match), grey >> 1, Cell::Cost::of(cell.traits),
                       4 * Cell::Repetition::of(cell.traits));
  inputs[2] = group_of(4 * Cell::Texture::of(cell.traits), 8 * Cell::Evidence::of(cell.traits),
                       64 * flaws, 128 * blank);
  inputs[3] = group_of(cost, abs(residual), 2 * edge_down, Twin::Grey::of(twin.likeness));
  inputs[4] = group_of(Twin::Cost::of(twin.likeness), Twin::Dip::of(twin.likeness),
                       Twin::Periodicity::of(twin.likeness) >> 1, twin.unique_detail >> 1);
  inputs[5] = next.distances(0);
  inputs[6] = near.distances(1);
  inputs[7] = group_of(min(far.distance(0, 2), 64) + min(far.distance(1, 2), 64),
                       min(far.distance(2, 3), 64) + min(far.distance(3, 3), 64),
                       max(32 - (behind >> 2), 0),
                       max(64 + ((near.differences[3] - near.differences[2]) >> 2), 0));
  return Answer::Disparity::put(disparity) | Answer::Blank::put(blank) | Answer::Grey::put(grey) |
         Answer::Level::put(cost == MAX_ACTIVATION ? 0 : EVEN_LEVEL);
}
