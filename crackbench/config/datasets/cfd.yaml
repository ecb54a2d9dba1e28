description: CrackForest, urban roads, 480×320 (Shi, Cui, Qi, Meng and Chen, IEEE T-ITS 2016)
url: https://github.com/cuilimeng/CrackForest-dataset/archive/refs/heads/master.zip
page: https://github.com/cuilimeng/CrackForest-dataset
terms: For non-commercial research
aliases: [crackforest]
official: {all: 118}
excluded:
  '042': its label belongs to another photo
marker_file: groundTruth/042.mat
file_pattern: '\D*\d{3}\D*'
image_size: [480, 320]
