format: 1
name: fqdnet-n
architecture: fqdnet-n
switches: {}
classes: [person, car, bicycle]
input_size: [640, 512]
thermal: {background: 80, gain: 48.0, tail: 0.1, noise_floor: 24.0}
licence: For research and evaluation only, because of the terms of the training data.
training_data:
- {name: msrs, frames: 1027, credit: 'MSRS: Tang et al., PIAFusion, Information Fusion
    2022; from MFNet (Ha et al., IROS 2017). Boxes: Lele-3/MSRS-detection-label on
    GitHub.', terms: None stated.}
- {name: llvip, frames: 602, credit: 'LLVIP: Jia et al., ICCV Workshops 2021.', terms: 'Non-commercial,
    derived works included; cite it.'}
- {name: roadscene, frames: 114, credit: 'RoadScene: Xu et al., FusionDN, AAAI 2020;
    images and boxes from Teledyne FLIR''s ADAS set.', terms: None stated.}
- {name: simulated-300-seed-1, frames: 300, credit: This package's simulated rig.,
  terms: Apache-2.0.}
training_crops: 110400
accuracy:
  msrs: {map50: 68.42, map50_95: 33.81}
  llvip: {map50: 74.51, map50_95: 43.48}
  roadscene: {map50: 55.43, map50_95: 28.72}
