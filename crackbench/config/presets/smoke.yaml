# Every method, tiny, on a few images and with no download. Its scores mean nothing.
methods: all
all:
  model_size: tiny
  data: {limit: 5, workers: 0}
  train: {samples: 16, batch_size: 4, validations: 2}
  sampler: {name: ddim, steps: 2, runs: 2}
  validation: {steps: 1}
  level_set: {sigma: [1, 2], otsu_factor: 1.5, min_area: 25, iterations: [1, 3], images: 2}
segmentation:
  data: {scale: 0.25, crop: 64}
