# CrackDiff, Figures 8 and 9 and Table 4: averaging 1 to 10 runs, and the spread of single runs.
experiment: crackdiff-runs
dataset: crack500
series: crackdiff
data: {paper_split: true}
methods: [segdiff, crackdiff]
figures: runs
