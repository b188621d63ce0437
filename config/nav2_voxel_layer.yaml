# Merge this into your nav2 parameters. It adds a layer, and leaves the lidar's as it is.
local_costmap:
  local_costmap:
    ros__parameters:
      # nav2_bringup's list, with stereo_layer before the inflation. Do the same to your own.
      plugins: [voxel_layer, stereo_layer, inflation_layer]
      stereo_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        # A camera above the top voxel clears nothing, and nav2 allows 16: these reach 1.975 m.
        # Rays stop 10 cm short of their point, so the lowest voxel must reach that high.
        origin_z: -0.025
        z_resolution: 0.125
        z_voxels: 16
        max_obstacle_height: 1.9
        mark_threshold: 0
        combination_method: 1 # the maximum, so that it never erases what the lidar sees
        observation_sources: stereo stereo_near stereo_clearing
        # Marks what stands above the floor. A degree of error in the camera's pitch lifts the
        # floor by 1.7 cm a metre, so low things count only nearby.
        stereo:
          topic: /map_points
          data_type: PointCloud2 # nav2's default is LaserScan
          marking: true
          clearing: false
          min_obstacle_height: 0.10
          max_obstacle_height: 1.9 # lower it to your robot's height, to pass under tables
          obstacle_max_range: 3.0
          expected_update_rate: 0.5 # seconds without a cloud before the costmap counts as stale
        stereo_near:
          topic: /map_points
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: 0.04
          max_obstacle_height: 0.10
          obstacle_max_range: 1.3
        # A source drops the points outside its heights, and floor points clear the most space.
        stereo_clearing:
          topic: /map_points
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -0.2
          max_obstacle_height: 5.0
          raytrace_max_range: 3.5
