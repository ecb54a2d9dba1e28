# ViT + TuFF, Tables 2, 3 and 5. Its Crack45K is not public, so patches are cut from Crack500.
experiment: vit-pavement
dataset: crack500
series: vit
methods: [vit, cnn, vgg16, vgg19, resnet50, inception-v3]
published: vit-pavement
