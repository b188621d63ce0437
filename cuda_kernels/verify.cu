// The sub-pixel fit, the left-right check, uniqueness, and the shape of a cell's cost curve. One
// thread a cell.

KERNEL(TILE_THREADS)
verify(const Peak* __restrict__ peaks, const u32* __restrict__ keys, const u64* __restrict__ words,
       const short* __restrict__ gradients, const u8* __restrict__ greys, Cell* __restrict__ cells,
       u32* __restrict__ shapes, int height, int width, int max_disparity) {
  const Frame frame(height, width);
  const int row = blockIdx.y * TILE_ROWS + threadIdx.y, column = blockIdx.x * WARP + threadIdx.x;
  if (row >= frame.rows || column >= frame.columns) return;

  const u32 index = mad16(row, frame.columns, column);
  const Peak peak = peaks[index];
  const int winner = peak.key % KEY_SCALE, best = peak.key / KEY_SCALE;
  const int slot = 2 * column + winner;
  const int below = peak.below - best, above = peak.above - best;
  const int rise = max(below, above), lean = abs(below - above);
  const bool at_end = winner == 0 || winner == CANDIDATES - 1;
  const int shift = at_end ? 0 : u32(lean * (CELL_STEPS / 2)) / u32(max(rise, 1));

  const u32* const reverse = keys + mad16(row, frame.slots, 1 + slot);
  const u32* const claims = reverse + mad16(frame.rows, frame.slots);
  const int reverse_winner = min(reverse[0], min(reverse[-1], reverse[1])) % KEY_SCALE;
  // A claim one slot away takes one of the cell's two columns, so it needs one on each side.
  const int claimant = min(claims[0], max(claims[-1], claims[1])) % KEY_SCALE;
  const int right_x = slot - max_disparity, edge = min(right_x, width - 1 - right_x);
  const bool failed = abs(reverse_winner - winner) > 1;
  const bool outbid = abs(claimant - winner) > RIVAL_DISTANCE;

  // Compare sub-pixel floors: an alias at a whole disparity beats the truth at a half.
  const int floor = max(best - (lean >> 1), 0), rival = max(int(peak.rival), floor);
  const int second = min(int(peak.second), rival);
  const int ratio = u32(RATIO_SCALE * (second - floor)) / u32(second + AGGREGATED_BIT);
  // A second dip that is deeper than a one-pixel slip of the winner: the texture repeats.
  const int repetition = max(min(rise, MAX_SLIP_COST) - (rival - floor), 0) >> COST_SHIFT;

  const u32 left = frame.left_descriptor(row, column);
  const u32 right = frame.right_descriptor(row, 2 * column);
  const u64 word = words[left];
  const int gradient = gradients[left], grey = greys[left];
  const auto unfiltered = [&](int candidate) {
    const u32 at = right + min(max(candidate, 0), CANDIDATES - 1);
    const int other = gradients[at];
    return other == OFF_IMAGE ? OFF_IMAGE_COST : match_cost(word, gradient, words[at], other);
  };
  const int sides = unfiltered(winner - EVIDENCE_REACH) + unfiltered(winner + EVIDENCE_REACH);
  const int evidence = ((sides - 2 * unfiltered(winner)) >> EVIDENCE_SHIFT) + NO_EVIDENCE;
  const int residual = min(max(grey - greys[right + winner], -MAX_RESIDUAL), MAX_RESIDUAL);
  const int disparity = (CANDIDATES - 1 - winner) * CELL_STEPS + (below < above ? shift : -shift);

  cells[index] = {
      Cell::Disparity::put(disparity) | Cell::Ratio::put(ratio) | Cell::Grey::put(grey),
      Cell::Texture::put(min(abs(gradient) >> TEXTURE_SHIFT, MAX_TEXTURE)) |
          Cell::Repetition::put(min(repetition, MAX_REPETITION)) |
          Cell::Residual::put(residual + MAX_RESIDUAL) | Cell::Cost::put(best >> COST_SHIFT) |
          Cell::Failed::put(failed) | Cell::Outbid::put(outbid) |
          Cell::Flat::put(word == 0) | Cell::Evidence::put(min(max(evidence, 0), MAX_EVIDENCE))};
  shapes[index] =
      group_of(rival >> COST_SHIFT, 2 * (rise >> COST_SHIFT), 16 * winner, 2 * max(edge + 1, 0));
}
