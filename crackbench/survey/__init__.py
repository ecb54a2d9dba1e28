"""From photos with no labels to measured cracks."""
