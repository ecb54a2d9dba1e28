"""Dataset formats: from the files in a directory to labelled samples and their given splits."""
