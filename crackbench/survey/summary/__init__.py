"""A survey's tables, map layers and page, rebuilt from its records."""
