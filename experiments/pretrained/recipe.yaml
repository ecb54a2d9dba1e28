# `multi-dataset` on the sets whose terms allow commercial use. staging.py writes their masks with these two values.
method: multi-dataset
preset: quick
data:
  crack_value: 255
  ignore_value: 128
  set_weights: cracksc:6, cracks-and-potholes:0.5, paveseg:1, ccic:2
  painted_cracks: 0.4
  distractors: 0.35
train: {samples: 56000, batch_size: 8, validations: 1}
validation: {images: 4}
