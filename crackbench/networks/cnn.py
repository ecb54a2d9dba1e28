"""A stand-in for the customised CNN of Ali et al. (Sensors 21, 1688), matched to its parameter count alone."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from crackbench.networks._layers import PATCH_SIZE, subtract_mean


class PatchCNN(nn.Module):
    def __init__(self, widths: Sequence[int], classifier_width: int, dropout: float) -> None:
        super().__init__()
        self.layers, feature_size = nn.Sequential(), PATCH_SIZE
        for in_channels, out_channels in pairwise([3, *widths]):
            # Pooling before the ReLU gives the same values with a quarter of the ReLU operations.
            self.layers.extend(nn.Sequential(nn.Conv2d(in_channels, out_channels, 3), nn.MaxPool2d(2), nn.ReLU()))
            feature_size = (feature_size - 2) // 2
        self.classifier = nn.Sequential(
            nn.Flatten(),
            nn.Linear(feature_size * feature_size * widths[-1], classifier_width),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(classifier_width, 2),
        )

    def forward(self, images: Tensor) -> Tensor:
        return self.classifier(self.layers(subtract_mean(images)))


build = PatchCNN
