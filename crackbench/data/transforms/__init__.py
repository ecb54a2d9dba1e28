"""Resizing, cropping, augmentation and patch extraction."""
