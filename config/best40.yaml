# The filter of Mario Lueder's article: the best 40% of each frame's answers, with no floor.
/**:
  ros__parameters:
    min_confidence: 0.0
    keep_fraction: 0.4
    sure_confidence: 1.0
