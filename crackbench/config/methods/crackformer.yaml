description: CrackFormer-II, a SegNet of lambda-attention blocks
family: segmenter
note: version II
network: {name: crackformer, widths: [64, 128, 256, 512, 512], key_width: 16, dropout: 0.3}
settings:
  loss: {name: balanced_sides}
sizes:
  small:
    network: {widths: [16, 32, 64, 128, 128], key_width: 4, dropout: 0}
  tiny:
    network: {widths: [16, 16, 32, 32, 32], key_width: 4, dropout: 0}
