description: MFPANet, a dilated ResNet-50 with dual attention, ASPP and a feature pyramid
family: segmenter
note: after an unofficial implementation
network: {name: mfpanet, encoder: resnet50.a1_in1k, pretrained: true, width: 256, pyramid_width: 48}
settings:
  loss: {name: focal_tversky, fp_weight: 0.3, fn_weight: 0.7, smooth: 1e-6}
sizes:
  small:
    network: {encoder: resnet18.a1_in1k, width: 64, pyramid_width: 16}
  tiny:
    network: {encoder: test_resnet, pretrained: false, width: 16, pyramid_width: 8}
