dataset: cracksc+cracks-and-potholes+paveseg+ccic
preset: quick
method: multi-dataset
variant: ''
full_model: false
family: segmenter
source_hash: null
seed: 0
devices: 1
precision: auto
compile: auto
model_size: small
network:
  name: crackdiff_fast
  heads:
  - mask
  encoder: convnext_atto.d2_in1k
  pretrained: true
  width: 48
  denoiser_width: 16
  local_contrast: true
  stages:
  - 0
  - 1
  - 2
data:
  root: null
  format: null
  crack_value: '255'
  ignore_value: '128'
  masks_follow_exif: false
  skip_broken: false
  photo_pattern: null
  split_seed: 0
  paper_split: false
  num_folds: null
  fold: null
  train_on: []
  limit: null
  size: null
  scale: 1.0
  crack_width: null
  crop: 128
  crack_crop_share: 0.5
  augment: true
  zoom:
  - 0.5
  - 3.0
  clutter: 0.3
  fade: 0.0
  crack_free_share: 0.0
  jitter: 0.85
  distractors: 0.35
  painted_cracks: 0.4
  soft_labels: true
  balance: 0.7
  min_label_width: 3.0
  min_label_length: 20
  max_label_width: 6.0
  set_weights: cracksc:6.0,cracks-and-potholes:0.5,paveseg:1.0,ccic:2.0
  set_zooms: null
  set_label_widths: null
  workers: null
  cache_gb: 2.0
train:
  samples: 56000
  epochs: null
  max_epochs: null
  start_from: null
  share: 1.0
  batch_size: 8
  device_batch_size: null
  lr: 0.003
  encoder_lr_share: 0.15
  weight_decay: 0.02
  schedule: cosine
  warmup: 0.05
  clip: 1.0
  validations: 1
  patience: null
  checkpoint_seconds: 15.0
loss:
  name: bce_dice
  fp_weight: 0.7
  fn_weight: 0.3
  gamma: 0.75
  smooth: 40.0
  over: both
  noise_weight: 1.0
diffusion:
  timesteps: 500
  beta_start: 0.0001
  beta_end: 0.02
  last_step_share: 0.0
  target: noise
sampler:
  name: ddim
  head: noise
  steps: 4
  runs: 1
  variance: posterior
  clip: true
level_set:
  sigma:
  - 1.0
  - 2.0
  - 3.5
  - 6.0
  - 10.0
  otsu_factor:
  - 0.6
  - 0.9
  - 1.5
  - 2.2
  min_area:
  - 25.0
  - 100.0
  normal_growth:
  - 0.5
  attraction:
  - 0.8
  iterations:
  - 1.0
  - 3.0
  - 8.0
  - 20.0
  images: 24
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
  images: 4
  steps: 4
  runs: 1
evaluation:
  threshold: 0.5
  size: null
  tile: 768
  overlap: 0.08
  flips: false
  scales:
  - 1.0
  scale_search: true
  save_predictions: false
wandb:
  mode: disabled
  project: crackbench
  entity: null
