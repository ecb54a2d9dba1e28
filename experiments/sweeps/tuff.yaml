description: The two TuFF settings that a run does not fit by itself
method: grid
metric: {name: val/f1, goal: maximize}
command: ["${env}", "${interpreter}", "-m", "crackbench", "train", "${args_no_hyphens}"]
parameters:
  method: {value: tuff}
  dataset: {value: cfd}
  preset: {value: quick}
  level_set.normal_growth: {values: [0.1, 0.5, 1.0]}
  level_set.attraction: {values: [0.0, 0.8, 2.0]}
