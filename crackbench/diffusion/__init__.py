"""Noise schedule and samplers, as plain functions of a denoiser."""
