description: Our recommended method, a pretrained encoder that runs once and a light denoiser
family: diffusion
network:
  name: crackdiff_fast
  heads: [mask, noise]
  encoder: convnext_atto.d2_in1k
  pretrained: true
  width: 48
  denoiser_width: 16
settings:
  data: {zoom: [0.7, 3], clutter: 0.4, fade: 0.25, crack_free_share: 0.1}
  train: {lr: 3e-3, encoder_lr_share: 0.08, batch_size: 4}
  loss: {noise_weight: 0.1}
  # This schedule ends with no signal left, so the first sampling step sees what training saw.
  diffusion: {timesteps: 50, beta_start: 0.1, beta_end: 0.3}
  sampler: {name: ddim, head: mask, steps: null, runs: null}
  validation: {steps: 1}
  evaluation: {overlap: 0.08}
sizes:
  tiny:
    network: {encoder: test_convnext, pretrained: false, width: 8, denoiser_width: 4}
presets:
  quick:
    train: {samples: 4200}
  paper:
    train: {encoder_lr_share: 1, batch_size: 8, lr: 1e-4}
