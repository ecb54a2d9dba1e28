"""From a photo of any size to a crack probability map, with any back end."""
