// A cell's five candidates, their features, and the choice among them.

struct Candidate {
  int disparity, level, grey;

  INLINE Candidate(u32 answer)
      : disparity(Answer::Disparity::of(answer)), level(Answer::Level::of(answer)),
        grey(Answer::Grey::of(answer)) {}
};

typedef Candidate Candidates[CHOICES];

// One of the four closest cells of the coarser scale: the one that holds this cell, the one beside
// it, the one above or below, or the corner.
INLINE Candidate inherited(const Site& site, const u32* __restrict__ answers, int min_disparity,
                           int number) {
  const int down = number / 2 * (2 * (site.row & 1) - 1);
  const int across = number % 2 * (2 * (site.column & 1) - 1);
  Candidate candidate = site.coarser().read(answers, 0, down, across);
  // The coarser search starts at half of min_disparity, rounded up.
  candidate.disparity = 2 * candidate.disparity + (min_disparity & 1) * CELL_STEPS;
  return candidate;
}

// Fills the first groups of `inputs`: one for each feature of the other four, then our own.
INLINE void compare_candidates(const Site& site, const Search& search, int scale,
                               const Candidates& candidates, u32* inputs) {
  const RawCost cost(search, site);
  const Candidate& own = candidates[0];
  int features[CANDIDATE_GROUPS - 1][GROUP];
#pragma unroll
  for (int i = 0; i < GROUP; ++i) {
    const Candidate& other = candidates[1 + i];
    const int distance = __sad(other.disparity, own.disparity, 0);
    const int gap = capped_sum(min(distance, CELL_STEPS), distance >> 3, MAX_ACTIVATION);
    features[0][i] = other.disparity > own.disparity ? gap : 0;
    features[1][i] = gap - features[0][i];
    features[2][i] = cost.at(other.disparity);
    features[3][i] = min(4 * __sad(other.grey, own.grey, 0), u32(MAX_ACTIVATION));
    features[4][i] = other.level;
  }
  const auto packed = [&](int group) {
    return pack_bytes(features[group][0], features[group][1], features[group][2], features[group][3]);
  };
  // Adding carries a level above 0 into its byte's top bit, and subtracting spreads that bit.
  const u32 exists = (packed(4) + 0x7f7f7f7f) & 0x80808080;
#pragma unroll
  for (int group = 0; group < CANDIDATE_GROUPS - 1; ++group)
    inputs[group] = packed(group) & (exists - (exists >> 7));

  // Full-size pixels past the near end of the full-size search.
  const auto beyond = [&](const Candidate& one) {
    const int pixels = one.disparity >> (CELL_SHIFT - scale);
    return one.level ? max(pixels - search.candidates + BEYOND_ZERO, 0) : 0;
  };
  inputs[CANDIDATE_GROUPS - 1] =
      group_of(cost.at(own.disparity), own.level, beyond(own), beyond(candidates[1]));
}

// The best candidate, blended with those that agree with it.
struct Choice {
  int disparity, level, keep, grey;

  INLINE Choice(const Candidates& candidates, const u32 (&head)[HEAD_GROUPS])
      : disparity(candidates[0].disparity), grey(candidates[0].grey) {
    int best = -1;
#pragma unroll
    for (int i = 0; i < CHOICES; ++i) {
      const int score = channel_of(head, HEAD_SCORES + i);
      if (candidates[i].level && score > best) best = score, disparity = candidates[i].disparity;
    }
    float pull = 0, total = 0;
#pragma unroll
    for (int i = 0; i < CHOICES; ++i) {
      const int gap = candidates[i].disparity - disparity;
      const float share = channel_of(head, HEAD_SHARES + i) / 2 + 1;
      if (candidates[i].level && abs(gap) <= BLEND_TOLERANCE) pull += share * gap, total += share;
    }
    disparity += int(__fdiv_rn(pull, max(total, 1.0f)));
    const auto level_from = [&](int channel) {
      const int sum = best + channel_of(head, channel) - HEAD_ZERO;
      return best < 0 ? 0 : min(max(sum, 1), MAX_ACTIVATION);
    };
    level = level_from(HEAD_LEVEL), keep = level_from(HEAD_KEEP);
  }

  INLINE u32 answer() const {
    return Answer::Disparity::put(disparity) | Answer::Level::put(level) | Answer::Grey::put(grey);
  }

  // Applies the hard facts, which no score overrules: a flat patch, a match off the image, and one
  // at the search's far end, where the best may lie further on.
  INLINE Grade grade(const Site& site, const Search& search, u32 searched,
                     const u8* __restrict__ level_confidence) const {
    const int right_x = 2 * site.column - search.min_disparity - (disparity >> CELL_SHIFT);
    const bool is_possible =
        u32(right_x) < u32(search.width) && !Answer::Blank::of(searched) && disparity >= FAR_END;
    return {Grade::Disparity::put(disparity),
            pack_bytes(grey, level_confidence[level], level, is_possible ? keep : 0)};
  }
};
