# The shipped fqdnet-edge, on the data of fqdnet-n.
format: 1
extends: fqdnet-n
name: fqdnet-edge
architecture: fqdnet-edge
switches: {hard_swish: false}
backbone: timm/mobilenetv4_conv_small.e2400_r224_in1k
steps: 11000
augmentation: {thermal_equalised: 0, thermal_clutter: 0}
