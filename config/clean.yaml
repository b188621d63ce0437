# Only very likely answers. Edges and thin things are the first to go.
/**:
  ros__parameters:
    min_confidence: 0.98
    keep_fraction: 1.0
