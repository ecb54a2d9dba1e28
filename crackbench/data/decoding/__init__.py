"""Decode photos, masks and probability maps into arrays."""
