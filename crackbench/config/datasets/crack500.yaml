description: Phone photos of asphalt, in crops (Zhang et al., ICIP 2016; Yang et al., IEEE T-ITS 2019)
url: https://drive.google.com/uc?id=13_vDYl54Mrd34dddX9w4ppAEiuWv4MlD
page: https://github.com/fyangneil/pavement-crack-detection
terms: Its makers ask for a citation and state no licence
official: {train: 1896, val: 348, test: 1124}
paper_test: 400
