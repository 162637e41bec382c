# Gazebo's colour and thermal cameras. They have no noise, so identical frames are no fault.
/**:
  ros__parameters:
    use_sim_time: true
    rgb:
      simulated: true
    thermal:
      simulated: true
      polarity: white_hot
