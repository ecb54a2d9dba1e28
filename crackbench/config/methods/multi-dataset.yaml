description: A segmenter for roads that it never saw, trained on several datasets at once (dataset=a+b+c)
family: segmenter
network:
  name: crackdiff_fast
  heads: [mask]
  encoder: convnext_atto.d2_in1k
  pretrained: true
  width: 48
  denoiser_width: 16
  local_contrast: true
  stages: [0, 1, 2]
settings:
  data:
    balance: 0.7
    zoom: [0.5, 3]
    min_label_width: 3
    max_label_width: 6
    min_label_length: 20
    soft_labels: true
    crack_crop_share: 0.5
    clutter: 0.3
    jitter: 0.85
    distractors: 0.3
    painted_cracks: 0.3
  train: {lr: 3e-3, encoder_lr_share: 0.15, weight_decay: 0.02}
  loss: {over: both, smooth: 40}
  evaluation: {threshold: 0.5, overlap: 0.08, scale_search: true}
sizes:
  tiny:
    network: {encoder: test_convnext, pretrained: false, width: 8}
presets:
  quick:
    data: {scale: 1, crop: 128}
    train: {samples: 100000, max_epochs: 400, batch_size: 16}
    validation: {images: 64}
