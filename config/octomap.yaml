# For octomap_server.
/**:
  ros__parameters:
    resolution: 0.05 # the node's voxel_size should be the same
    # Further points only clear space. A tenth of a pixel is 4 cm at 3 m for a D435.
    sensor_model.max_range: 3.0
    # Keeps the floor out of the projected map.
    occupancy_min_z: 0.05
    occupancy_max_z: 2.0
    filter_speckles: false # a thin leg can be a lone voxel
