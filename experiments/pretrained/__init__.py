"""Reproduce the packaged `pretrained` model: `make pretrained`."""
