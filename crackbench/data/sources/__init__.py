"""Locate, download or generate a dataset's files."""
