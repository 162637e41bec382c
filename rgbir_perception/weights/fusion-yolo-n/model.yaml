format: 1
name: fusion-yolo-n
architecture: fusion-yolo-n
switches: {}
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
training_crops: 40000
accuracy:
  msrs: {map50: 61.41, map50_95: 30.02}
  llvip: {map50: 68.97, map50_95: 37.45}
  roadscene: {map50: 32.61, map50_95: 13.6}
reduced:
- backend: openvino
  precision: int8
  loss: 0.17
  accuracy:
    msrs: {map50: 61.87, map50_95: 29.85}
    llvip: {map50: 70.63, map50_95: 38.04}
    roadscene: {map50: 31.55, map50_95: 13.21}
- backend: onnxruntime
  precision: int8
  loss: 0.22
  accuracy:
    msrs: {map50: 61.34, map50_95: 29.8}
    llvip: {map50: 69.86, map50_95: 37.9}
    roadscene: {map50: 31.5, map50_95: 13.31}
- backend: openvino
  precision: bf16
  loss: -0.12
  accuracy:
    msrs: {map50: 61.55, map50_95: 30.14}
    llvip: {map50: 69.55, map50_95: 37.66}
    roadscene: {map50: 32.73, map50_95: 13.55}
