# The shipped fqdnet-n. The data folder holds msrs, llvip and roadscene as datasets.
format: 1
name: fqdnet-n
architecture: fqdnet-n
switches: {hard_swish: true}
licence: For research and evaluation only, because of the terms of the training data.
data:
  - folder: msrs
    weight: 56
    credit: >-
      MSRS: Tang et al., PIAFusion, Information Fusion 2022; from MFNet (Ha et al., IROS 2017).
      Boxes: Lele-3/MSRS-detection-label on GitHub.
    terms: None stated.
  - folder: llvip
    weight: 24
    credit: "LLVIP: Jia et al., ICCV Workshops 2021."
    terms: Non-commercial, derived works included; cite it.
  - folder: roadscene
    weight: 14
    credit: >-
      RoadScene: Xu et al., FusionDN, AAAI 2020; images and boxes from Teledyne FLIR's ADAS set.
    terms: None stated.
  - simulated_frames: 300
    weight: 6
    credit: This package's simulated rig.
    terms: Apache-2.0.
seed: 1
steps: 15000
batch: 16
crop: [320, 288]
augmentation:
  scale: [0.55, 1.6]
  thermal_dropped: 0.14
  thermal_equalised: 0.2
  thermal_clutter: 0.6
box_loss: fi-ciou
optimiser: {rate: 0.002, decay_share: 0.6, ema_ramp: 1000}
