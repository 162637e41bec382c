# Teaches a shipped model your rig and your classes, in the dataset given by --data.
format: 1
name: finetuned
start_from: fqdnet-n
data:
  - weight: 85
  - simulated_frames: 40
    weight: 15
    credit: This package's simulated rig.
    terms: Apache-2.0.
steps: 1850
batch: 12
crop: [192, 192]
validate_every: 1850
# Milder than for a new model: there is little time, and the rig is known.
augmentation:
  scale: [0.75, 1.35]
  on_object: 0.85
  pasted: 0.2
  colour_jitter: 0.6
  rgb_dark: 0.04
  rgb_glare: 0.02
  rgb_smoke: 0.04
  thermal_tone: 0.5
  thermal_sunlit: 0.1
  thermal_inverted: 0.02
  thermal_blur: 0.1
  thermal_misaligned: 0.15
  thermal_partial: 0.02
  thermal_dropped: 0.06
retention: {frozen_stages: 3, frozen_statistics: true, distillation: 2, drift: 30}
optimiser: {rate: 0.001, head_gain: 2, weight_decay: 0, warm_up_steps: 20}
box_loss: fi-ciou
sparsity: 0
