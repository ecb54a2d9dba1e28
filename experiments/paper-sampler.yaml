# Does the paper's own sampler (noise head, 500 steps, 10 runs) work? A narrowed CrackDiff on plain drawn cracks.
dataset: drawn
preset: paper
methods: crackdiff
model_size: small
out: runs/paper-sampler
data: {size: 64}
evaluation: {size: null}
train: {samples: 5600, batch_size: 4, lr: 3e-3, schedule: cosine, warmup: 0.05, clip: 1, validations: 1}
