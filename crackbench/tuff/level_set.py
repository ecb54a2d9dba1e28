"""The level set. Its function is positive inside cracks, and only the band near the contour is evolved."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from crackbench.tuff.tubularity import EPSILON, TubularityField

STEP_SIZE = 1.5
ACTIVE_BAND_WIDTH = 1.5
MAX_DISTANCE = 4.0  # Distances are clipped to this, and pixels beyond it are not updated.
REGULARISER_WEIGHT, REGULARISER_SIGMA = 0.01, 2
ATTRACTION_RANGE = 7
PARENT_COUNT = 2
CONVERGENCE_ITERATIONS = 6
DILATION_KERNEL = np.ones((3, 3), np.uint8)


def evolve_contour(
    field: TubularityField,
    initial_mask: np.ndarray,
    normal_growth: float,
    attraction: float,
    region: np.ndarray | None = None,
) -> Iterator[np.ndarray]:
    """Yield the mask after each iteration, until it stops changing. Nothing outside `region` is evolved."""
    inside = initial_mask if region is None else initial_mask & region
    if not inside.any() or inside.all():
        return
    # A border of one pixel gives every evolved pixel its eight neighbours.
    phi = _compute_signed_distance(np.pad(inside, 1, mode="edge"))
    allowed = np.pad(np.ones_like(inside) if region is None else region, 1)
    strength, cos, sin = (np.pad(values, 1).ravel() for values in (field.strength, field.across_cos, field.across_sin))
    flat, width, unchanged_count = phi.ravel(), phi.shape[1], 0

    while unchanged_count < CONVERGENCE_ITERATIONS:
        band = np.flatnonzero(
            cv2.dilate((np.abs(phi) < MAX_DISTANCE).view(np.uint8), DILATION_KERNEL).view(bool) & allowed
        )
        active = band[np.abs(flat[band]) <= ACTIVE_BAND_WIDTH]
        if not len(active):
            return
        dx, dy = _compute_gradient(flat, active, width)
        gradient_norm = np.hypot(dx, dy)
        # The squared cosine between the contour's normal and the direction across the crack.
        alignment = 0.5 + 0.5 * (cos[active] * (dx**2 - dy**2) + sin[active] * 2 * dx * dy) / (
            gradient_norm**2 + EPSILON
        )
        growth = strength[active] * (1 - alignment + normal_growth * alignment) * gradient_norm
        curvature = _compute_curvature(cv2.GaussianBlur(phi, (0, 0), REGULARISER_SIGMA).ravel(), active, width)
        force = _normalise_values(growth) + REGULARISER_WEIGHT * _normalise_values(curvature * gradient_norm)
        if attraction:
            force += attraction * _compute_attraction(phi, active, curvature, dx, dy)

        was_inside = flat[active] >= 0
        flat[active] += STEP_SIZE * _normalise_values(force)
        _reinitialise_distance(phi, band)
        unchanged_count = unchanged_count + 1 if np.array_equal(was_inside, flat[active] >= 0) else 0
        yield phi[1:-1, 1:-1] >= 0


def _compute_signed_distance(inside: np.ndarray) -> np.ndarray:
    inner, outer = (cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 5) for side in (inside, ~inside))
    return np.clip(np.where(inside, inner - 0.5, 0.5 - outer), -MAX_DISTANCE, MAX_DISTANCE)


def _normalise_values(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values).max() + EPSILON)


def _compute_gradient(flat: np.ndarray, indices: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    return (flat[indices + 1] - flat[indices - 1]) / 2, (flat[indices + width] - flat[indices - width]) / 2


def _compute_curvature(flat: np.ndarray, indices: np.ndarray, width: int) -> np.ndarray:
    """Return the curvature: negative where the contour is convex, and clipped to the pixel grid's limit of 1."""
    (dx, dy), doubled = _compute_gradient(flat, indices, width), 2 * flat[indices]
    dxx, dyy = flat[indices + 1] + flat[indices - 1] - doubled, flat[indices + width] + flat[indices - width] - doubled
    dxy = (
        flat[indices + width + 1] + flat[indices - width - 1] - flat[indices + width - 1] - flat[indices - width + 1]
    ) / 4
    squared = dx**2 + dy**2
    return np.clip((dxx * dy**2 - 2 * dx * dy * dxy + dyy * dx**2) / (squared * np.sqrt(squared) + EPSILON), -1, 1)


def _reinitialise_distance(phi: np.ndarray, band: np.ndarray) -> None:
    """Take one upwind step towards a gradient norm of 1."""
    flat, width = phi.ravel(), phi.shape[1]
    _mirror_border(phi)
    centre = flat[band]
    sign = np.sign(centre)
    squared = sum(
        np.maximum(np.maximum(sign * (centre - flat[band - step]), sign * (centre - flat[band + step])), 0) ** 2
        for step in (1, width)
    )
    flat[band] = np.clip(
        centre - 0.5 * centre / np.sqrt(centre**2 + 1) * (np.sqrt(squared) - 1), -MAX_DISTANCE, MAX_DISTANCE
    )
    _mirror_border(phi)


def _mirror_border(phi: np.ndarray) -> None:
    phi[0], phi[-1] = phi[1], phi[-2]
    phi[:, 0], phi[:, -1] = phi[:, 1], phi[:, -2]


def _compute_attraction(
    phi: np.ndarray, indices: np.ndarray, curvature: np.ndarray, dx: np.ndarray, dy: np.ndarray
) -> np.ndarray:
    """Return the force by which convex parts of the largest components, such as their tips, attract the others."""
    force = np.zeros(len(indices), np.float32)
    count, labels, statistics, _ = cv2.connectedComponentsWithStats((phi >= 0).view(np.uint8))
    if count < 3:
        return force
    width, level = phi.shape[1], phi.ravel()[indices]
    neighbours = [row * width + column for row in (-1, 0, 1) for column in (-1, 0, 1)]
    component = np.max([labels.ravel()[indices + step] for step in neighbours], axis=0)
    delta = (1 + np.cos(level * np.float32(math.pi / 2))) / 4
    rows, columns = np.divmod(indices, width)
    radius = 3 * ATTRACTION_RANGE

    for parent in 1 + np.argsort(statistics[1:, cv2.CC_STAT_AREA], kind="stable")[-PARENT_COUNT:]:
        left, top, box_width, box_height = statistics[parent, :4] + (radius + 2) * np.array([-1, -1, 2, 2])
        y, x, in_parent = rows - top, columns - left, component == parent
        sources = np.zeros((box_height, box_width), np.float32)
        sources[y[in_parent], x[in_parent]] = delta[in_parent] * np.maximum(-curvature[in_parent], 0)
        # The paper's kernel, -p exp(-|p|²/γ²), is the gradient of a Gaussian. So one separable blur gives the field.
        blurred = cv2.GaussianBlur(
            sources, (2 * radius + 1,) * 2, ATTRACTION_RANGE / math.sqrt(2), borderType=cv2.BORDER_CONSTANT
        )
        in_box = (y > 0) & (y < box_height - 1) & (x > 0) & (x < box_width - 1)
        attracted = np.flatnonzero(in_box & ~in_parent & (component > 0) & (level < 0))
        field_x, field_y = _compute_gradient(blurred.ravel(), y[attracted] * box_width + x[attracted], box_width)
        normal_force = -(field_x * dx[attracted] + field_y * dy[attracted]) * (math.pi * ATTRACTION_RANGE**4 / 2)
        force[attracted] += np.maximum(normal_force, 0) * delta[attracted]
    return force / max(float(force.max()), 1e-3)
