# crackdiff-fast on a larger encoder, trained for longer. docs/speed.md gives its score and speed.
dataset: crack500
preset: quick
method: crackdiff-fast
network: {encoder: convnext_tiny.fb_in22k_ft_in1k, width: 64}
data: {crack_width: 6, crop: 96, zoom: [0.7, 2], clutter: 0.2, fade: 0, crack_free_share: 0.05}
train: {samples: 11000, lr: 2e-3, encoder_lr_share: 0.06, validations: 2}
validation: {images: null}
evaluation: {flips: true}
