# The parameters that people change most, at their defaults. docs/node.md lists them all.
/**:
  ros__parameters:
    backend: auto
    num_disparities: 64
    scales: 3 # a D435 at 848x480 then sees from 0.085 m
    min_confidence: 0.6
    keep_fraction: 0.84
    sure_confidence: 0.9
    max_depth: 100.0
    cloud_step: 1
    voxel_size: 0.05 # the resolution of the map that map_points feeds
    max_rate: 0.0
