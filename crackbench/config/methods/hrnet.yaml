description: HRNetV2-W48
family: segmenter
network: {name: hrnet, encoder: hrnet_w48.ms_in1k, pretrained: true}
sizes:
  small:
    network: {encoder: hrnet_w18.ms_aug_in1k}
  tiny:
    network: {encoder: hrnet_w18_small, pretrained: false}
