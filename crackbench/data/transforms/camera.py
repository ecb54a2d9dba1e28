"""The differences between cameras: focus, motion, exposure, colour, noise and compression."""

import cv2
import numpy as np

from crackbench.data.transforms.clutter import Rng, quantize_to_uint8, sample_log_uniform

MIN_EXPOSURE, MIN_CONTRAST = 0.2, 0.3


def simulate_camera(rng: Rng, photo: np.ndarray) -> np.ndarray:
    """Effects are applied in a camera's order, so that a dark photo also loses levels to noise and rounding."""
    pixels: np.ndarray = photo.astype(np.float32) / 255
    optics = rng.random()
    if optics < 0.25:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.4))
    elif optics < 0.35:  # Motion along the road.
        pixels = cv2.blur(pixels, (1, 3) if rng.random() < 0.5 else (3, 1))
    elif optics < 0.5:  # Sharpening.
        pixels += rng.uniform(0.3, 1.5) * (pixels - cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.7, 2)))
    saturation = 0 if rng.random() < 0.25 else rng.uniform(0.4, 1.6)
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * np.exp(saturation * rng.normal(0, 0.05, (3, 1)))
    pixels = cv2.pow(cv2.transform(pixels, mixing).clip(1e-4, 1), sample_log_uniform(rng, 0.65, 1.5))
    if rng.random() < 0.3:  # Haze or glare.
        veil = rng.uniform(0.4, 1)
        pixels = veil + rng.uniform(MIN_CONTRAST, 1) * (pixels - veil)
    elif rng.random() < 0.6:
        pixels = pixels * sample_log_uniform(rng, MIN_EXPOSURE, 1.6)
    if rng.random() < 0.35:
        noise = rng.standard_normal(photo.shape[:2], np.float32)[..., None]
        pixels += float(pixels.std()) * rng.uniform(0.05, 0.5) * noise
    photo = quantize_to_uint8(pixels)
    if rng.random() < 0.3:
        encoded = cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))])[1]
        photo = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return photo
