description: TuFF, kept to the windows in which the ViT finds a crack
family: window-tuff
network:
  name: vit
  patch: 28
  width: 64
  layers: 16
  attention_heads: 4
  head_size: 32
  classifier_widths: [2048, 1024]
  dropout: 0.1
  classifier_dropout: 0.5
sizes:
  tiny:
    network: {width: 16, layers: 2, head_size: 8, classifier_widths: [32]}
presets:
  quick:
    # A run this short does not overfit, and dropout inside the layers would take a third of its time.
    network: {dropout: 0}
    train: {lr: 5e-4}
  standard:
    level_set: {sigma: [1, 2, 3.5, 6, 10, 14, 20]}  # At native resolution, Crack500's cracks need 14.
