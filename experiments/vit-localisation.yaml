# ViT + TuFF, Figure 9: crack windows, with false and missed ones.
experiment: vit-localisation
dataset: crack500
series: localisation
window: {stride: 224}
methods: vit
figures: localisation
