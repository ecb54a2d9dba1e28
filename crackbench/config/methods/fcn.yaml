description: FCN on a dilated ResNet-50
family: segmenter
network: {name: fcn, encoder: resnet50.a1_in1k, pretrained: true}
sizes:
  small:
    network: {encoder: resnet18.a1_in1k}
  tiny:
    network: {encoder: test_resnet, pretrained: false}
