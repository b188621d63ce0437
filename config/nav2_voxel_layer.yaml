# Merge this into your nav2 parameters.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [voxel_layer, inflation_layer]
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
      voxel_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        origin_z: 0.0
        z_resolution: 0.05
        z_voxels: 16 # the most that nav2 allows
        max_obstacle_height: 0.8
        mark_threshold: 0
        observation_sources: stereo stereo_clearing
        # Marks what stands above the floor.
        stereo:
          topic: /points2
          data_type: PointCloud2 # nav2's default is LaserScan
          marking: true
          clearing: false
          min_obstacle_height: 0.04
          max_obstacle_height: 0.8 # nav2's default of 0 drops every point
          obstacle_max_range: 3.0
        # A source drops the points outside its heights, and floor points clear the most space.
        stereo_clearing:
          topic: /points2
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -0.2
          max_obstacle_height: 5.0
          raytrace_max_range: 3.5
