description: Inception-v3, pretrained on ImageNet
family: classifier
network: {name: timm_classifier, model: inception_v3.tv_in1k, pretrained: true, narrowing: 1, side: 224}
settings:
  train: {lr: 3e-4, device_batch_size: 16}
sizes:
  tiny:
    network: {pretrained: false, narrowing: 1}
presets:
  quick:
    train: {samples: 960, batch_size: 16}
    validation: {images: 64}
