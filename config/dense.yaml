# Every answer that is more likely right than wrong and is proven: no quantile filter.
/**:
  ros__parameters:
    min_confidence: 0.51
    keep_fraction: 1.0
