# ViT + TuFF, Figure 10: the four stages, with the scores that the paper left out.
experiment: vit-tuff
dataset: crack500
series: vit
methods: [tuff, vit-tuff]
figures: stages
