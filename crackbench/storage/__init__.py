"""The run directory, its typed result, and the migration of older formats."""
