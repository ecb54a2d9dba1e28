"""Typed settings, and the packaged methods, data sets and presets."""
