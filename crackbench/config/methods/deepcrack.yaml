description: DeepCrack, VGG-16 with side outputs and a guided filter
family: segmenter
network: {name: deepcrack, widths: [64, 128, 256, 512, 512], guided_filter: true, filter_cutoff: 0.31}
settings:
  loss: {name: focal_sides}
sizes:
  small:
    network: {widths: [16, 32, 64, 128, 128]}
  tiny:
    network: {widths: [8, 8, 16, 16, 16]}
presets:
  # The authors' cutoff suits their fully trained network. After a short training it makes masks far too wide.
  quick: &no_cutoff
    network: {filter_cutoff: 0}
  standard: *no_cutoff
