description: The tubularity flow field level set, with settings fitted on validation data
family: tuff
network: {}
presets:
  standard:
    level_set: {sigma: [1, 2, 3.5, 6, 10, 14, 20]}  # At native resolution, Crack500's cracks need 14.
