description: CrackDiff, a diffusion U-Net with a mask decoder and a noise decoder
family: diffusion
network:
  name: crackdiff
  heads: [mask, noise]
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
  # A short training leaves the noise head weak, so the mask head drives.
  quick:
    train: {samples: 3600, batch_size: 4}
    loss: {fp_weight: 0.5, fn_weight: 0.5}
    diffusion: {last_step_share: 0.5}
    sampler: {head: mask, steps: 1}
    evaluation: {tile: 96}  # Group norm then sees areas of the size that it was trained on.
  standard:
    # The paper's schedule leaves wide cracks legible at its end, where sampling has only noise to give.
    diffusion: {target: velocity, last_step_share: 0.5, beta_end: 0.05}
    sampler: {head: mask, steps: null}
  paper:
    loss: {over: image}
