# CrackDiff, Table 1: twelve segmenters on Crack500.
experiment: crackdiff-table1
dataset: crack500
series: crackdiff
data: {paper_split: true}
methods: [unet, fcn, deeplabv3plus, pspnet, hrnet, mfpanet, segformer, crackformer, ct-crackseg, deepcrack, segdiff, crackdiff]
published: crackdiff
