"""Tubularity flow field segmentation (Mukherjee, Condron and Acton, IEEE TIP 24, 2015), on NumPy arrays."""
