description: VGG-16, pretrained on ImageNet
family: classifier
network: {name: timm_classifier, model: vgg16.tv_in1k, pretrained: true, narrowing: 1, side: 224}
settings:
  train: {lr: 5e-5, device_batch_size: 16}
sizes:
  tiny:
    network: {pretrained: false, narrowing: 16}
presets:
  quick:
    train: {samples: 480, batch_size: 16}
    validation: {images: 64}
