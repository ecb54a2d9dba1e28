description: Drone crops from 50 m, 672×378 (Shan et al., Automation in Construction 174, 2025)
page: https://github.com/SHAN-JH/UAV-CrackX-Datasets
terms: Its makers state no licence
aliases: [uavcrackx, uavcrackxdatasets]
official: {all: 1200}
in_papers: false
