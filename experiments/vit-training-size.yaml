# ViT + TuFF, section 3.3: the shares of its concrete set that the paper trained on.
experiment: vit-training-size
dataset: ccic
series: vit
methods: vit
vary:
  train.share: [0.11, 0.22, 0.34, 0.42, 0.54, 0.62, 0.83, 1]
figures: variants
