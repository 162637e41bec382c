# FLIR Boson through usb_cam with telemetry on: 640×514 or 320×258, as mono16.
# The telemetry rows are above the picture. If your camera is set to put them below, swap the crops.
/**:
  ros__parameters:
    thermal:
      crop_top: 2
      crop_bottom: 0
      polarity: white_hot
    sync:
      policy: arrival  # usb_cam 0.8.1 has stamps off by up to a second, differently at each start
