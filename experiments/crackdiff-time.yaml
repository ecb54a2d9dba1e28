# CrackDiff, Table 5: inference time.
experiment: crackdiff-time
dataset: crack500
series: crackdiff
data: {paper_split: true}
methods: [unet, deeplabv3plus, mfpanet, deepcrack, segformer, pspnet, crackdiff]
published: crackdiff-time
figures: timing
