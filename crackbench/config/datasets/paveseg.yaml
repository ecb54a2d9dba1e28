description: The preview of PaveSeg, grey forward views of highways, 1280×1080 (FuturePave)
page: https://github.com/FuturePave/PaveSeg-Dataset
terms: Apache-2.0 for the preview. The full set is for non-commercial use
official: {all: 100}
crack_value: '30'
ignore_value: '150'  # Alligator cracking, labelled as an area with no lines inside.
file_pattern: '\d{6}'
image_size: [1280, 1080]
in_papers: false
