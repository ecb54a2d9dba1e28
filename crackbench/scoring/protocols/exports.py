"""What other projects do to a model's output and its label before their evaluators read them."""

import cv2
import numpy as np
from scipy.special import logit

SCSEGAMBA_SIZE = (512, 512)
CRACKSAM_SIZE = (448, 448)
MIN_PROBABILITY = 0.5 / 65535  # Saved predictions have 16 bits, and their logits must be finite.


def export_logits(probability: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Divide the logits by their maximum, as SCSegamba does. If all are negative, every pixel becomes crack."""
    logits = logit(probability.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY))
    logits = cv2.resize(logits, SCSEGAMBA_SIZE, interpolation=cv2.INTER_LINEAR)
    return (logits / (logits.max() or 1)).clip(0, 1), _resize_truth(truth, SCSEGAMBA_SIZE)


def export_cracksam(probability: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.resize(probability, CRACKSAM_SIZE, interpolation=cv2.INTER_LINEAR), _resize_truth(truth, CRACKSAM_SIZE)


def _resize_truth(truth: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(truth * np.uint8(255), size, interpolation=cv2.INTER_CUBIC) > 127
