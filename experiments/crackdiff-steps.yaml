# CrackDiff, Figure 7: both heads along the sampling steps.
experiment: crackdiff-steps
dataset: crack500
series: crackdiff
data: {paper_split: true}
methods: crackdiff
figures: steps
