"""The speed benchmarks. `docs/speed.md` gives their figures."""
