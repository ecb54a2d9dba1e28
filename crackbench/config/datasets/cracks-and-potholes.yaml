description: Forward views of Brazilian highways (Passos, Cassaniga, Fernandes, Medeiros and Comunello, doi:10.17632/t576ydh9v8.4)
page: https://github.com/biankatpas/Cracks-and-Potholes-in-Road-Images-Dataset
terms: MIT
aliases: [cracksandpotholes, cracksandpotholesinroadimages]
official: {all: 2235}
photo_pattern: '(?i)(?<=_)[a-z]{2}_\d{3}(?=_)'  # The highway, whose frames are consecutive.
file_pattern: '\d+_[A-Z]{2}_\d{3}_.*'
in_papers: false
