# CrackDiff, Figures 10 and 11: trained on Crack500, tested on CFD and CrackTree.
experiment: crackdiff-transfer
dataset: crack500
series: transfer
# One size for all three sets, as in the paper. Crack500's own scale would shrink the others' hairlines away.
data: {paper_split: true, size: 256}
methods: crackdiff
figures: transfer
test_on: [cfd, cracktree]
