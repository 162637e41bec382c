# Seek Thermal, as mono16 that the driver stretches to the full range in every frame.
/**:
  ros__parameters:
    thermal:
      crop_top: 0
      crop_bottom: 0
      polarity: white_hot
      smoothing: 0.0  # One frame's values say nothing about the next one's
