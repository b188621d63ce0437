// Sub-pixel, the reverse check, uniqueness, and the cues of a cell's own curve. One thread a cell.
// The margin repeats the nearest cell, without its strength: a cell must not support itself.

// What a warp adds to the frame's tallies.
struct Votes {
  using Strong = Field<0, 8>;
  using AtNearEnd = Field<8, 8>;
  using StrongCost = Field<16, 16>;
};

KERNEL(TILE_THREADS)
verify(const Peak* __restrict__ peaks, const u32* __restrict__ keys, const u64* __restrict__ words,
       const short* __restrict__ gradients, const u8* __restrict__ greys, Cell* __restrict__ cells,
       u32* __restrict__ own_cues, u32* __restrict__ tallies, int height, int width,
       int max_disparity) {
  const Frame frame(height, width);
  const int y = blockIdx.y * TILE_ROWS + threadIdx.y, x = blockIdx.x * WARP + threadIdx.x;
  const int row = min(max(y - MARGIN, 0), frame.rows - 1);
  const int column = min(max(x - MARGIN, 0), frame.columns - 1);
  const bool inside = row == y - MARGIN && column == x - MARGIN;
  u32 votes = 0;

  if (y < frame.rows + 2 * MARGIN && x < frame.cell_pitch) {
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
    const bool capped = failed || at_end || edge < 0;
    const bool unanswered = abs(claimant - winner) > RIVAL_DISTANCE || edge < 0;

    // Compare sub-pixel floors: an alias at a whole disparity beats the truth at a half.
    const int floor = max(best - (lean >> 1), 0), rival = max(int(peak.rival), floor);
    const int second = min(int(peak.second), rival);
    const int ratio = u32(RATIO_SCALE * (second - floor)) / u32(second + AGGREGATED_BIT);
    const int strength = capped || !inside ? 0 : min(ratio, MAX_STRENGTH);
    // A second dip that is deeper than a one-pixel slip of the winner: the texture repeats.
    const int repetition = max(min(rise, MAX_SLIP_COST) - (rival - floor), 0) >> COST_SHIFT;

    const u32 left = frame.left_descriptor(row, column);
    const u32 right = frame.right_descriptor(row, 2 * column);
    const u64 word = words[left];
    const int gradient = gradients[left], grey = greys[left];
    const auto unfiltered = [&](int candidate) {
      const u32 at = right + min(max(candidate, 0), CANDIDATES - 1);
      const int bits = min(__popcll(word ^ words[at]), MAX_BITS), other = gradients[at];
      const int step = min(int(__sad(gradient, other, 0)), MAX_GRADIENT_COST);
      return other == OFF_IMAGE ? OFF_IMAGE_COST : int(mad16(bits, COST_PER_BIT, step));
    };
    const int sides = unfiltered(winner - EVIDENCE_REACH) + unfiltered(winner + EVIDENCE_REACH);
    const int evidence = ((sides - 2 * unfiltered(winner)) >> EVIDENCE_SHIFT) + NO_EVIDENCE;
    const int residual = min(max(grey - greys[right + winner], -MAX_RESIDUAL), MAX_RESIDUAL);
    const int disparity = (CANDIDATES - 1 - winner) * CELL_STEPS + (below < above ? shift : -shift);

    cells[mad16(y, frame.cell_pitch, x)] = {
        Cell::Disparity::put(disparity) | Cell::Strength::put(strength) | Cell::Grey::put(grey),
        Cell::Texture::put(min(abs(gradient) >> TEXTURE_SHIFT, MAX_TEXTURE)) |
            Cell::Repetition::put(min(repetition, MAX_REPETITION)) |
            Cell::Residual::put(residual + MAX_RESIDUAL) | Cell::Cost::put(best >> COST_SHIFT) |
            Cell::Failed::put(failed) | Cell::AtNearEnd::put(winner == 0) |
            Cell::Flat::put(word == 0) | Cell::Evidence::put(min(max(evidence, 0), MAX_EVIDENCE))};

    if (inside) {
#define PACKED(cue, value) (CUE_LEVEL(cue, value) << CUE_BITS * CUE_##cue)
      own_cues[index] = PACKED(RATIO, ratio) | PACKED(RIVAL, rival >> COST_SHIFT) |
                        PACKED(SHARPNESS, rise >> COST_SHIFT) | PACKED(NEAR_END, winner) |
                        PACKED(IMAGE_EDGE, max(edge, 0)) | PACKED(BRIGHTNESS, grey) |
                        OwnCues::Capped::put(capped) | OwnCues::Unanswered::put(unanswered);
#undef PACKED
      votes = Votes::AtNearEnd::put(winner == 0);
      if (strength >= STRONG)
        votes |= Votes::Strong::put(1) | Votes::StrongCost::put(best >> COST_SHIFT);
    }
  }

  votes = warp_sum(votes);
  if (threadIdx.x == 0 && votes) {
    atomicAdd(tallies + TALLY_STRONG, Votes::Strong::of(votes));
    atomicAdd(tallies + TALLY_NEAR_END, Votes::AtNearEnd::of(votes));
    atomicAdd(tallies + TALLY_STRONG_COST, Votes::StrongCost::of(votes));
  }
}
