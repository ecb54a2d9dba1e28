# The segmenters' tables in docs/results.md. For the other one, add dataset=crack500.
dataset: deepcrack
preset: standard
model_size: small
methods: [
  crackdiff-fast, crackdiff, segdiff, unet, unet-resnet18, fcn, deeplabv3plus, pspnet, hrnet, segformer,
  deepcrack, mfpanet, crackformer, ct-crackseg, tuff, vit-tuff,
]
# Its pretrained weights could not be downloaded for the published runs.
segformer:
  network: {pretrained: false}
