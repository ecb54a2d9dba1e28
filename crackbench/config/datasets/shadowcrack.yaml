description: Pavement under hard shadows, 480×480 (fanlili666/shadow-crack-dataset)
page: https://github.com/fanlili666/shadow-crack-dataset
terms: Its makers state no licence
official: {train: 126, test: 84}
in_papers: false
