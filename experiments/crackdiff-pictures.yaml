# CrackDiff, Figures 4 to 6: side-by-side predictions, and pixel confusion matrices.
experiment: crackdiff-pictures
dataset: crack500
series: crackdiff
data: {paper_split: true}
methods: [unet, fcn, deeplabv3plus, pspnet, hrnet, mfpanet, segformer, crackformer, ct-crackseg, deepcrack, segdiff, crackdiff]
figures: [predictions, confusion]
