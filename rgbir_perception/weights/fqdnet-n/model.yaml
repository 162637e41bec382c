format: 1
name: fqdnet-n
architecture: fqdnet-n
switches: {hard_swish: true}
classes: [person, car, bicycle]
input_size: [640, 512]
thermal: {background: 80, gain: 48.0, tail: 0.1, noise_floor: 24.0}
realign: true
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
- {name: simulated-300-seed-2, frames: 300, credit: This package's simulated rig.,
  terms: Apache-2.0.}
- {name: simulated-300-seed-6, frames: 300, credit: This package's simulated rig.,
  terms: Apache-2.0.}
training_crops: 243600
accuracy:
  msrs: {map50: 66.28, map50_95: 33.55}
  llvip: {map50: 86.43, map50_95: 54.41}
  roadscene: {map50: 53.81, map50_95: 28.76}
reduced:
- backend: openvino
  precision: int8
  loss: 0.23
  accuracy:
    msrs: {map50: 67.2, map50_95: 33.32}
    llvip: {map50: 86.51, map50_95: 54.79}
    roadscene: {map50: 54.36, map50_95: 29.24}
- backend: onnxruntime
  precision: int8
  loss: 0.22
  accuracy:
    msrs: {map50: 67.15, map50_95: 33.33}
    llvip: {map50: 87.06, map50_95: 55.1}
    roadscene: {map50: 51.43, map50_95: 27.16}
- backend: openvino
  precision: bf16
  loss: 0.12
  accuracy:
    msrs: {map50: 66.24, map50_95: 33.57}
    llvip: {map50: 86.24, map50_95: 54.29}
    roadscene: {map50: 54.02, map50_95: 28.93}
