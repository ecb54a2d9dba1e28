"""Opt our own processes out of their libraries' telemetry. A program that imports crackbench decides for itself."""

import os


def disable_telemetry() -> None:
    """Call this before those libraries are imported."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
