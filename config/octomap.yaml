# For octomap_server.
/**:
  ros__parameters:
    resolution: 0.05 # the node's voxel_size should be the same
    # Further points only clear space. A tenth of a pixel is 4 cm at 3 m for a D435.
    sensor_model.max_range: 3.0
    # Keeps the voxels up to 10 cm out of the projected map. A degree of error in the camera's
    # pitch lifts the floor by 5 cm at that range.
    occupancy_min_z: 0.11
    occupancy_max_z: 2.0
    filter_speckles: false # a thin leg can be a lone voxel
