# FLIR Boson, 640×512 or 320×256, as mono8 or mono16.
# If its frames have two rows more, use boson_telemetry.
/**:
  ros__parameters:
    thermal:
      crop_top: 0
      crop_bottom: 0
      polarity: white_hot  # black_hot if the camera is set to that palette
