"""From files on disk to batches: reading, pairing, checking, splitting and the one data module."""
