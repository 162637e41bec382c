format: 1
name: fqdnet-edge
architecture: fqdnet-edge
switches: {}
classes: [person, car, bicycle]
input_size: [640, 512]
thermal: {background: 80, gain: 48.0, tail: 0.1, noise_floor: 24.0, keep_8_bit: false}
realign: true
licence: For research and evaluation only, because of the terms of the training data.
training_data:
- {name: ImageNet-1k, frames: 1281167, credit: 'Russakovsky et al., IJCV 2015, through
    the weights mobilenetv4_conv_small.e2400_r224_in1k (Wightman, timm).', terms: The
    weights are Apache-2.0; the images are for non-commercial research.}
- {name: msrs, frames: 1027, credit: 'MSRS: Tang et al., PIAFusion, Information Fusion
    2022; from MFNet (Ha et al., IROS 2017). Boxes: Lele-3/MSRS-detection-label on
    GitHub.', terms: None stated.}
- {name: llvip, frames: 602, credit: 'LLVIP: Jia et al., ICCV Workshops 2021.', terms: 'Non-commercial,
    derived works included; cite it.'}
- {name: roadscene, frames: 114, credit: 'RoadScene: Xu et al., FusionDN, AAAI 2020;
    images and boxes from Teledyne FLIR''s ADAS set.', terms: None stated.}
- {name: simulated-300-seed-1, frames: 300, credit: This package's simulated rig.,
  terms: Apache-2.0.}
- {name: simulated-300-seed-5, frames: 300, credit: This package's simulated rig.,
  terms: Apache-2.0.}
training_crops: 176000
accuracy:
  msrs: {map50: 66.15, map50_95: 34.58}
  llvip: {map50: 85.92, map50_95: 52.31}
  roadscene: {map50: 51.81, map50_95: 26.35}
reduced:
- backend: openvino
  precision: int8
  loss: 0.17
  accuracy:
    msrs: {map50: 66.26, map50_95: 34.41}
    llvip: {map50: 85.72, map50_95: 52.72}
    roadscene: {map50: 51.4, map50_95: 25.97}
- backend: onnxruntime
  precision: int8
  loss: 0.82
  accuracy:
    msrs: {map50: 66.85, map50_95: 34.63}
    llvip: {map50: 84.37, map50_95: 51.49}
    roadscene: {map50: 53.17, map50_95: 26.08}
- backend: openvino
  precision: bf16
  loss: 0.05
  accuracy:
    msrs: {map50: 66.34, map50_95: 34.59}
    llvip: {map50: 85.9, map50_95: 52.26}
    roadscene: {map50: 51.76, map50_95: 26.28}
