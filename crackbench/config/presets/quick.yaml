# A first look: about fifteen minutes on two cores. Each method's file gives its own budget.
methods: [crackdiff-fast, crackdiff, unet-resnet18, vit]
all:
  model_size: small
  train: {validations: 3}
segmentation:
  data: {crack_width: 4, crop: 96}
  train: {samples: 3600}
  sampler: {name: ddim, steps: 4, runs: 1}
  validation: {images: 32}
classification:
  train: {samples: 12000, batch_size: 32}
  validation: {images: 256}
