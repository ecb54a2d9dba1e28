description: A small CNN, the size of the customised CNN of Ali et al.
family: classifier
note: size-matched stand-in
network: {name: cnn, widths: [32, 32, 128, 256], classifier_width: 64, dropout: 0.5}
sizes:
  tiny:
    network: {widths: [4, 8, 8, 8], classifier_width: 16}
presets:
  quick:
    train: {samples: 4800}
