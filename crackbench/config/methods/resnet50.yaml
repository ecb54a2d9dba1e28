description: ResNet-50, pretrained on ImageNet
family: classifier
network: {name: timm_classifier, model: resnet50.a1_in1k, pretrained: true, narrowing: 1, side: 224}
settings:
  train: {lr: 5e-4, device_batch_size: 16}
sizes:
  tiny:
    network: {pretrained: false, narrowing: 8}
presets:
  quick:
    train: {samples: 960, batch_size: 16}
    validation: {images: 64}
