# ViT + TuFF, Table 4. For its Table 6, add dataset=ccic+sdnet2018; dataset=sdnet2018 works too.
experiment: vit-concrete
dataset: ccic
series: vit
methods: [vit, cnn, vgg16, vgg19, resnet50, inception-v3]
published: vit-concrete
