"""One run: fit, calibrate and test; and loading or exporting a finished one."""
