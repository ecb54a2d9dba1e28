"""Check a dataset, group its images by source photo, and assign splits."""
