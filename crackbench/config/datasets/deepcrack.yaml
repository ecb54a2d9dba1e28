description: Asphalt and concrete, 544×384 (Liu, Yao, Lu, Xie and Li, Neurocomputing 338, 2019)
url: https://github.com/yhlleo/DeepCrack/raw/master/dataset/DeepCrack.zip
page: https://github.com/yhlleo/DeepCrack
terms: For non-commercial research and education
official: {train: 300, test: 237}
paper_test: 100
photo_pattern: '^[^-]+'
file_pattern: '(\d{5,6}|7Q3A\d{4}|IMG_?\d{1,4})(-\d{1,2})?\D*'
