description: CT-CrackSeg, dilated and MobileViT blocks with a boundary head
family: segmenter
network: {name: ct_crackseg, widths: [32, 64, 128, 256, 512], token_widths: [144, 240, 320], layers: [2, 4, 3]}
settings:
  loss: {name: mask_and_boundary}
  evaluation: {tile: 256}  # Its attention costs the square of the pixels.
sizes:
  small:
    network: {widths: [8, 16, 32, 64, 128], token_widths: [24, 48, 64], layers: [1, 2, 2]}
  tiny:
    network: {widths: [4, 8, 8, 16, 16], token_widths: [8, 8, 8], layers: [1, 1, 1]}
