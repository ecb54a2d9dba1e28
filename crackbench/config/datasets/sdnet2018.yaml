description: Concrete decks, walls and pavements, 256×256 patches (Maguire, Dorafshan and Thomas, 2018)
task: classification
page: https://doi.org/10.15142/T3TD19
terms: Reported as CC BY 4.0
official: {all: 56092}
photo_pattern: '^[^-]+'
file_pattern: '\d{3,4}-\d{1,3}(_\d)?'
