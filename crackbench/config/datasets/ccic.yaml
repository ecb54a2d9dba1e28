description: Concrete Crack Images for Classification, 227×227 patches (Özgenel, Mendeley Data)
task: classification
page: https://doi.org/10.17632/5y9wdsg2zt.2
terms: Reported as CC BY 4.0
aliases: [concretecrackimagesforclassification]
official: {all: 40000}
