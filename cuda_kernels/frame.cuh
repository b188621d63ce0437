// The sizes of a frame and of its search. The network's kernels do without these, and so are
// compiled once for every number of disparities.

// The pairs of slots that a cell can point at, rounded up to an even number.
constexpr int PAIRS = (CANDIDATES + 3) / 4 * 2;

// The volume holds a pair of 16-bit candidates in a word, and a cell's curve in whole slices.
constexpr int SLICE_PAIRS = SLICE / 2, CURVE_PAIRS = SLICES * SLICE_PAIRS;
static_assert(MAX_AGGREGATED_COST < NO_COST && NO_COST == 0xffff, "a cost fits a half");

static_assert(CANDIDATES <= KEY_SCALE, "a candidate fits below a key's cost");
static_assert((CANDIDATES << (MAX_SCALES - 1)) * CELL_STEPS <= 0x10000, "an answer fits a half");

struct Frame {
  int height, width, rows, columns, slots;
  int volume_pitch;  // words in a row of the volume, which holds whole tiles
  int strip_rows, strip_columns;

  INLINE Frame(int height, int width)
      : height(height), width(width), rows((height + 1) / 2), columns((width + 1) / 2),
        slots(2 * (columns + PAIRS + 1)),
        volume_pitch((columns + TILE - 1) / TILE * TILE * CURVE_PAIRS),
        strip_rows(u32(rows + STRIP_ROWS - 1) / STRIP_ROWS),
        strip_columns(u32(columns + STRIP_CELLS - 1) / STRIP_CELLS) {}

  // Descriptors also exist for VERTICAL_REACH rows above and below the frame. The right image
  // has one at every slot; the left image's follow, one for every cell.
  INLINE int right_descriptor(int row, int slot) const {
    return (row + VERTICAL_REACH) * slots + slot;
  }

  INLINE int left_descriptor(int row, int column) const {
    const int first = right_descriptor(rows + VERTICAL_REACH, 0);
    return first + (row + VERTICAL_REACH) * (slots / 2) + column;
  }

  INLINE int nearest_cell(int row, int column) const {
    return mad16(min(max(row, 0), rows - 1), columns, min(max(column, 0), columns - 1));
  }
};

struct __align__(16) Peak {
  u32 key;
  u16 second;  // the lower cost two candidates away; any lower one further off is a dip
  u16 rival;   // the lowest sub-pixel floor of the dips that are not next to the winner
  u16 below, above;
};
