# For realsense2_camera: the two infrared streams and the projector, and nothing else.
# Each version of the driver ignores the others' names.
/**:
  ros__parameters:
    enable_infra1: true
    enable_infra2: true
    enable_color: false
    enable_depth: false
    # A D435i's or D455's IMU is on by default, and without IIO permissions it resets the camera.
    enable_gyro: false
    enable_accel: false
    enable_motion: false
    depth_module.emitter_enabled: 1
    # From 4.55.
    depth_module.infra_profile: 848x480x30
    depth_module.infra1_format: Y8
    depth_module.infra2_format: Y8
    # 4.51 and 4.54.
    depth_module.profile: 848x480x30
    # 3.2.
    infra_width: 848
    infra_height: 480
    infra_fps: 30.0
    stereo_module.emitter_enabled: 1
