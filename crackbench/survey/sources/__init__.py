"""Files that are surveyed in parts: a video by frames, and a georeferenced raster by windows."""
