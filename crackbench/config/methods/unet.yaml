description: CrackDiff's backbone with its mask decoder alone, and no diffusion
family: segmenter
network:
  name: crackdiff
  heads: [mask]
  widths: [64, 128, 128, 256]
  blocks: 2
  dropout: 0.15
  attention_heads: 1
  attention_levels: [2]
  negative_slope: 0.01
settings:
  loss: {name: focal_tversky}
sizes:
  small:
    network: {widths: [8, 16, 32, 32], blocks: 1, dropout: 0, attention_levels: []}
    train: {lr: 2e-3}
  tiny:
    network: {widths: [8, 8, 16], blocks: 1}
presets:
  paper:
    loss: {over: image}
