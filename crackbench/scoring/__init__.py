"""Per-image counts, the scores that follow from them, and their torchmetrics wrappers."""
