# A narrowed CrackDiff whose noise head is trained well enough for the paper's sampler. `make speed` samples it.
dataset: deepcrack
preset: quick
method: crackdiff
data: {scale: 0.25, crop: 48}
train: {samples: 48000, batch_size: 8, validations: 6}
loss: {noise_weight: 20}
# The paper's schedule leaves some signal at its last step, and a narrow network then draws its cracks too wide.
diffusion: {last_step_share: 0.05, beta_end: 0.035}
sampler: {name: ddim, head: mask, steps: 1, runs: 1}
evaluation: {threshold: 0.5, tile: 768}
