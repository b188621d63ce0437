// Sub-pixel, the reverse check, uniqueness, and the cues of a cell's own curve. One thread a cell.
// The margin repeats the nearest cell, without its strength: a cell must not support itself.

KERNEL(TILE_THREADS)
verify(const Peak* __restrict__ peaks, const u32* __restrict__ keys, const u64* __restrict__ words,
       const short* __restrict__ gradients, const u8* __restrict__ greys, Cell* __restrict__ cells,
       u32* __restrict__ own_cues, u32* __restrict__ tallies, int height, int width,
       int max_disparity) {
  const Frame frame(height, width);
  const int y = blockIdx.y * TILE_ROWS + threadIdx.y, x = blockIdx.x * 32 + threadIdx.x;
  const int row = min(max(y - MARGIN, 0), frame.rows - 1);
  const int column = min(max(x - MARGIN, 0), frame.columns - 1);
  const bool inside = row == y - MARGIN && column == x - MARGIN;
  u32 votes = 0;  // strong cost << 16 | at the near end << 8 | strong

  if (y < frame.rows + 2 * MARGIN && x < frame.cell_pitch) {
    const Peak peak = peaks[row * frame.columns + column];
    const int winner = peak.key & 255, best = peak.key >> 8, slot = 2 * column + winner;
    const int below = peak.below - best, above = peak.above - best;
    const int rise = max(below, above), lean = abs(below - above);
    const bool at_end = winner == 0 || winner == CANDIDATES - 1;
    const int shift = at_end ? 0 : u32(lean * (CELL_STEPS / 2)) / u32(max(rise, 1));

    const u32* const reverse = keys + row * frame.slots + 1 + slot;
    const u32* const claims = reverse + frame.rows * frame.slots;
    const int reverse_winner = min(reverse[0], min(reverse[-1], reverse[1])) & 255;
    // A claim one slot away takes one of the cell's two columns, so it needs one on each side.
    const int claimant = min(claims[0], max(claims[-1], claims[1])) & 255;
    const int right_x = slot - max_disparity, edge = min(right_x, width - 1 - right_x);
    const bool failed = abs(reverse_winner - winner) > 1;
    const bool capped = failed || at_end || edge < 0;
    const bool unanswered = abs(claimant - winner) > RIVAL_DISTANCE || edge < 0;

    // Compare sub-pixel floors: an alias at a whole disparity beats the truth at a half.
    const int floor = max(best - (lean >> 1), 0), rival = max(int(peak.rival), floor);
    const int second = min(int(peak.second), rival);
    const int ratio = u32(128 * (second - floor)) / u32(second + AGGREGATED_BIT);

    const int left = frame.left_descriptor(row, column), grey = greys[left];
    const int residual = grey - greys[frame.right_descriptor(row, slot)];
    Cell cell;
    cell.disparity = (CANDIDATES - 1 - winner) * CELL_STEPS + (below < above ? shift : -shift);
    cell.strength = capped || !inside ? 0 : min(ratio, MAX_STRENGTH);
    cell.grey = grey;
    cell.residual = min(max(residual, -MAX_RESIDUAL), MAX_RESIDUAL);
    cell.cost = best >> 8;
    cell.flags = failed * REVERSE_FAILED | (winner == 0) * AT_NEAR_END | capped * CAPPED |
                 unanswered * UNANSWERED | (words[left] == 0) * FLAT;
    cell.texture = min(abs(int(gradients[left])) >> 3, MAX_TEXTURE);
    // A second dip that is deeper than a one-pixel slip of the winner: the texture repeats.
    cell.repetition = min(max(min(rise, MAX_SLIP_COST) - (rival - floor), 0) >> 8, MAX_REPETITION);
    cells[y * frame.cell_pitch + x] = cell;

    if (inside) {
#define PACKED(cue, value) (CUE_LEVEL(cue, value) << 5 * CUE_##cue)
      own_cues[row * frame.columns + column] =
          PACKED(RATIO, ratio) | PACKED(RIVAL, rival >> 8) | PACKED(SHARPNESS, rise >> 8) |
          PACKED(NEAR_END, winner) | PACKED(IMAGE_EDGE, max(edge, 0)) | PACKED(BRIGHTNESS, grey);
#undef PACKED
      votes = (cell.strength >= STRONG ? (best >> 8) << 16 | 1 : 0) | (winner == 0) << 8;
    }
  }

  votes = warp_sum(votes);
  if (threadIdx.x == 0) {
    atomicAdd(tallies + TALLY_STRONG, votes & 255);
    atomicAdd(tallies + TALLY_NEAR_END, votes >> 8 & 255);
    atomicAdd(tallies + TALLY_STRONG_COST, votes >> 16);
  }
}
