"""The steps from a mask to whole cracks, in pixels. `docs/measurement.md` gives the method."""
