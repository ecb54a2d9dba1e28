dataset: drawn
preset: smoke
method: crackdiff
variant: ''
family: diffusion
seed: 0
devices: 1
precision: float32
compile: auto
model_size: tiny
network:
  name: crackdiff
  heads:
  - mask
  - noise
  widths:
  - 8
  blocks: 1
  dropout: 0.15
  attention_heads: 1
  attention_levels:
  - 2
data:
  root: null
  crack_value: null
  masks_follow_exif: false
  skip_broken: false
  photo_pattern: null
  split_seed: 0
  paper_split: false
  limit: 5
  size: null
  scale: 1.0
  crack_width: null
  crop: 32
  crack_crop_share: 0.3
  augment: true
  zoom:
  - 0.8
  - 1.7
  clutter: 0.0
  fade: 0.0
  crack_free_share: 0.0
  workers: 0
  cache_gb: 2.0
train:
  samples: 480
  epochs: null
  start_from: null
  share: 1.0
  batch_size: 4
  device_batch_size: 2
  lr: 0.001
  encoder_lr_share: 1.0
  weight_decay: 0.0001
  schedule: cosine
  warmup: 0.05
  clip: 1.0
  validations: 2
  patience: null
  checkpoint_seconds: 0.0
loss:
  name: focal_tversky
  fp_weight: 0.7
  fn_weight: 0.3
  gamma: 0.75
  smooth: 1.0
  over: batch
  noise_weight: 1.0
diffusion:
  timesteps: 500
  beta_start: 0.0001
  beta_end: 0.02
  last_step_share: 0.0
  target: noise
sampler:
  name: ddim
  head: mask
  steps: 2
  runs: 2
  variance: posterior
  clip: true
level_set:
  sigma:
  - 1.0
  - 2.0
  otsu_factor:
  - 1.5
  min_area:
  - 25.0
  normal_growth:
  - 0.5
  attraction:
  - 0.8
  iterations:
  - 1.0
  - 3.0
  images: 2
window:
  size: null
  stride: 112
  threshold:
  - 0.2
  - 0.35
  - 0.5
  - 0.65
  - 0.8
  - 0.9
validation:
  images: null
  steps: 1
  runs: 1
evaluation:
  threshold: null
  size: null
  tile: 768
  overlap: 0.25
  flips: false
wandb:
  mode: disabled
  project: crackbench
  entity: null
