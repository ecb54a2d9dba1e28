description: Plain 64×64 drawn cracks, for checking a sampler
generated: true
