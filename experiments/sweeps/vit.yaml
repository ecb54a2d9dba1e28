description: The ViT's patch size, depth and learning rate
method: random
run_cap: 12
metric: {name: val/accuracy, goal: maximize}
command: ["${env}", "${interpreter}", "-m", "crackbench", "train", "${args_no_hyphens}"]
parameters:
  method: {value: vit}
  dataset: {value: crack500}
  preset: {value: quick}
  train.lr: {distribution: log_uniform_values, min: 1.0e-4, max: 2.0e-3}
  network.patch: {values: [16, 28, 32]}
  network.layers: {values: [4, 8, 16]}
  network.dropout: {values: [0.0, 0.1]}
