description: Phone close-ups with shadows, leaves and moss, 320×480 (Guo, Qian, Liu and Yu, Automation in Construction 145, 2023)
page: https://github.com/jonguo111/Transformer-Crack
terms: MIT
official: {all: 197}
in_papers: false
