"""Independent random streams from one seed."""

import hashlib
import os


def derive_seed(*parts: object) -> int:
    """Return a 63-bit seed that depends on every part, and on nothing else."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8]) >> 1


def get_global_seed() -> int:
    """Return the seed given to `lightning.seed_everything`, or 0. It is the same on every rank."""
    return int(os.environ.get("PL_GLOBAL_SEED", 0))
