description: SegFormer-B5
note: MiT code is for non-commercial use
family: segmenter
network: {name: smp, decoder: segformer, encoder: mit_b5, decoder_width: 768, pretrained: true}
sizes:
  small:
    network: {encoder: mit_b0, decoder_width: 256}
  tiny:
    network: {encoder: mit_b0, decoder_width: 32, pretrained: false}
