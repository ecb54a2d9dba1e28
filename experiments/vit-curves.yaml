# ViT + TuFF, Figures 7 and 8: training curves and ROC.
experiment: vit-curves
dataset: crack500
series: curves
methods: vit
vit:
  train: {validations: 30}
figures: [curves, roc]
