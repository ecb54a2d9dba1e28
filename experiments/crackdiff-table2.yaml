# CrackDiff, Table 2: twelve segmenters on DeepCrack.
experiment: crackdiff-table2
dataset: deepcrack
series: crackdiff
data: {paper_split: true}
methods: [unet, fcn, deeplabv3plus, pspnet, hrnet, mfpanet, segformer, crackformer, ct-crackseg, deepcrack, segdiff, crackdiff]
published: crackdiff
