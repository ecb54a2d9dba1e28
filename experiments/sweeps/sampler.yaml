description: CrackDiff's sampler, on the weights that `make benchmark DATASET=deepcrack PRESET=quick` leaves
method: grid
metric: {name: val/f1, goal: maximize}
command: ["${env}", "${interpreter}", "-m", "crackbench", "train", "${args_no_hyphens}"]
parameters:
  method: {value: crackdiff}
  dataset: {value: deepcrack}
  preset: {value: quick}
  train.start_from: {value: runs/deepcrack-quick/crackdiff-seed0}
  train.samples: {value: 0}
  sampler.head: {values: [mask, noise]}
  sampler.steps: {values: [1, 4, 10]}
  sampler.runs: {values: [1, 3]}
