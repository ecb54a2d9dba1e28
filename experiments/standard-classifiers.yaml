# The classifiers' tables in docs/results.md. For the other one, add dataset=crack500.
dataset: ccic
preset: standard
model_size: small
methods: [vit, cnn, vgg16, vgg19, resnet50, inception-v3]
# Its pretrained weights could not be downloaded for the published runs.
vgg19:
  network: {pretrained: false, narrowing: 4}
  train: {lr: 3e-4}
