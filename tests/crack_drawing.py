"""Cracks of known length and width, as masks and as photos."""

import cv2
import numpy as np

SIDE = 460
ROWS, COLUMNS = np.indices((SIDE, SIDE)) - np.array([229.7, 230.2])[:, None, None]


def rotate_axes(degrees):
    """Return each pixel's distance along and across a line through the centre."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return COLUMNS * cos - ROWS * sin, COLUMNS * sin + ROWS * cos


def draw_line(length, width, degrees, round_ends=False, axial_offset=0, lateral_offset=0):
    axial, lateral = rotate_axes(degrees)
    axial, lateral = np.abs(axial - axial_offset), lateral - lateral_offset
    if round_ends:
        return np.hypot((axial - (length - width) / 2).clip(0), lateral) < width / 2
    return (axial < length / 2) & (np.abs(lateral) < width / 2)


def draw_arc(radius, width, start, sweep):
    angle = (np.degrees(np.arctan2(ROWS, COLUMNS)) - start) % 360
    return (np.abs(np.hypot(ROWS, COLUMNS) - radius) < width / 2) & (angle <= sweep)


def render_photo(distances, width, blur, noise, depth=0.6, seed=0):
    """Return an RGB photo of a crack, from each pixel's distance to its centre line."""
    coverage = (width / 2 + 0.5 - np.abs(distances)).clip(0, 1).astype(np.float32)
    grey = (150 + 0.05 * COLUMNS) * (1 - depth * cv2.GaussianBlur(coverage, (0, 0), blur))
    grey += np.random.default_rng(seed).normal(0, noise, grey.shape)
    return np.dstack([grey.round().clip(0, 255).astype(np.uint8)] * 3)
