# The shipped fusion-yolo-n, on the data of fqdnet-n.
# To use a generator of your own, run fusion-gan first, and set generator=runs/fusion-gan/model.
format: 1
extends: fqdnet-n
name: fusion-yolo-n
architecture: fusion-yolo-n
switches: {hard_swish: false}
generator: fusion-yolo-n
steps: 3200
crop: [288, 256]
augmentation:
  scale: [0.55, 1.4]
  thermal_dropped: 0.1
  thermal_sunlit: 0.2
  thermal_equalised: 0
  thermal_clutter: 0
box_loss: wiou-v3
optimiser: {rate: 0.003, ema_ramp: 600}
