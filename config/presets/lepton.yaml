# FLIR Lepton, 160×120 at under 9 Hz, in any unit.
# Its shutter freezes the picture for about 0.9 s every 3 minutes; colour carries on meanwhile.
/**:
  ros__parameters:
    thermal:
      crop_top: 0
      crop_bottom: 0  # 2 if frames are 160×122, with telemetry below
      polarity: white_hot  # black_hot for the driver that sends inverted grey as rgb8
