# For realsense2_camera, on top of d435_camera.yaml: the projector lights every other frame, at
# twice the rate, so that depth and odometry each get 30 frames a second.
/**:
  ros__parameters:
    depth_module.emitter_on_off: true
    depth_module.infra_profile: 848x480x60
    depth_module.profile: 848x480x60
    infra_fps: 60.0
    stereo_module.emitter_on_off: true
