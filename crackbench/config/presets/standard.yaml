# A fair comparison: native resolution, crops, augmentation, and the same number of samples for each method.
methods: all
all:
  model_size: auto
segmentation:
  data: {crop: 256}
  train: {samples: 32000, validations: 8, device_batch_size: 4}
  sampler: {name: ddim, steps: 10, runs: 1}
  validation: {images: 64}
classification:
  train: {samples: 64000, batch_size: 32, validations: 8}
# Narrowed networks get a budget that two cores can spend.
sizes:
  small:
    segmentation:
      data: {crop: 128}
      train: {samples: 3200, validations: 2, device_batch_size: null}
      validation: {images: 12}
      # These networks see further than a crop is wide, and on whole images they lose up to 0.1 validation F1.
      evaluation: {tile: 128, overlap: 0.125}
    classification:
      train: {samples: 3200, batch_size: 16, validations: 2}
      validation: {images: 128}
    # The augmentation that the others get. With its own, it loses 0.09 validation F1 on Crack500 at this budget.
    crackdiff-fast:
      data: {zoom: [0.8, 1.7], clutter: 0, fade: 0, crack_free_share: 0}
    unet: &more_steps
      train: {batch_size: 4}
    crackformer: *more_steps
    segdiff: *more_steps
    crackdiff: *more_steps
    vit: &no_overfitting
      network: {dropout: 0}
      train: {lr: 5e-4}
    vit-tuff: *no_overfitting
    vgg16: &half_side
      network: {side: 112}
    vgg19: *half_side
    resnet50: *half_side
    inception-v3: *half_side
