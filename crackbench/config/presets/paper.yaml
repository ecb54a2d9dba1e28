# The papers' protocols, at full size. This needs GPUs.
methods: all
all:
  model_size: full
  data: {augment: false}
  train: {schedule: constant, warmup: 0, clip: null}
  evaluation: {threshold: 0.5}
  window: {stride: 224, threshold: 0.5}
segmentation:
  data: {size: 256}
  # The paper gives no batch size. Its authors fit five images on a 24 GB card.
  train: {epochs: 500, lr: 1e-4, batch_size: 8, device_batch_size: 4, validations: 50}
  sampler: {name: ddpm, head: noise, steps: 500, runs: 10, clip: false}
  validation: {steps: 10}
  evaluation: {size: 256}
classification:
  train: {epochs: 300, lr: 1e-3, batch_size: 16, validations: 300, patience: 20}
