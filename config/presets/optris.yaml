# Optris, as mono16. Its unit, (value − 1000) / 10 °C, needs no setting.
/**:
  ros__parameters:
    thermal:
      crop_top: 0
      crop_bottom: 0
      polarity: white_hot
