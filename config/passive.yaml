# For a large camera with no projector: at half the size, plain surfaces show more detail.
/**:
  ros__parameters:
    downscale: 2
