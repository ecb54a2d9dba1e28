description: CrackDiff's loss weights and learning rate
method: random
run_cap: 16
metric: {name: val/f1, goal: maximize}
command: ["${env}", "${interpreter}", "-m", "crackbench", "train", "${args_no_hyphens}"]
parameters:
  method: {value: crackdiff}
  dataset: {value: deepcrack}
  preset: {value: quick}
  train.lr: {distribution: log_uniform_values, min: 3.0e-4, max: 6.0e-3}
  loss.fp_weight: {values: [0.3, 0.5, 0.7]}
  loss.fn_weight: {values: [0.3, 0.5, 0.7]}
  loss.noise_weight: {distribution: log_uniform_values, min: 0.1, max: 10.0}
