description: CrackTree260, 800×600, centre-line labels (Zou, Cao, Li, Mao and Wang, Pattern Recognition Letters 33, 2012)
page: https://github.com/qinnzou/DeepCrack
terms: For academic research
aliases: [cracktree260]
official: {all: 260}
