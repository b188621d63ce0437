# For realsense2_camera: the two infrared streams and the projector, and nothing else.
/**:
  ros__parameters:
    enable_infra1: true
    enable_infra2: true
    enable_color: false
    enable_depth: false
    depth_module.infra_profile: 848x480x30
    depth_module.infra1_format: Y8
    depth_module.infra2_format: Y8
    depth_module.emitter_enabled: 1
