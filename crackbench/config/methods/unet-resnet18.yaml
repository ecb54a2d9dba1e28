description: U-Net on ResNet-18, the usual first try
family: segmenter
network: {name: smp, decoder: unet, encoder: resnet18.a1_in1k, pretrained: true}
sizes:
  tiny:
    network: {encoder: test_resnet, pretrained: false}
