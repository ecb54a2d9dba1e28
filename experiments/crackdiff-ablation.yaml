# CrackDiff, Table 3: backbone (unet), single task (segdiff) and multi-task. For its other half, add dataset=deepcrack.
experiment: crackdiff-ablation
dataset: crack500
series: crackdiff
data: {paper_split: true}
methods: [unet, segdiff, crackdiff]
published: crackdiff
reference: crackdiff
factors: [network.heads]
