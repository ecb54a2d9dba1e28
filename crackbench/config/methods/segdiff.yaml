description: SegDiff as the CrackDiff paper ran it, which is CrackDiff with its noise decoder alone
family: diffusion
network:
  name: crackdiff
  heads: [noise]
  widths: [64, 128, 128, 256]
  blocks: 2
  dropout: 0.15
  attention_heads: 1
  attention_levels: [2]
  negative_slope: 0.01
sizes:
  small:
    network: {widths: [8, 16, 32, 32], blocks: 1, dropout: 0, attention_levels: []}
    train: {lr: 2e-3}
  tiny:
    network: {widths: [8, 8, 16], blocks: 1}
presets:
  # A short training on the noise learns little about the photo, and sampling magnifies its errors.
  quick:
    train: {batch_size: 4}
    diffusion: {target: velocity, last_step_share: 0.5}
    sampler: {steps: 1}
    evaluation: {tile: 96}
  standard:
    # The paper's schedule leaves wide cracks legible at its end, where sampling has only noise to give.
    diffusion: {target: velocity, last_step_share: 0.5, beta_end: 0.05}
    sampler: {steps: null}
