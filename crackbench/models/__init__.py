"""LightningModules with plain arguments. Each provides a `Predictor`: RGB in, a crack probability out."""

from crackbench.models.base import BaseCrackModule
from crackbench.models.classifier import PatchClassifier
from crackbench.models.diffusion import CrackDiff
from crackbench.models.segmenter import Segmenter
from crackbench.models.tuff import Tuff, VitTuff

MODULE_CLASSES: dict[str, type[BaseCrackModule]] = {
    module_class.family: module_class for module_class in (Segmenter, CrackDiff, PatchClassifier, Tuff, VitTuff)
}
