"""Measures the accuracy that `docs/figures.md` reports. Not installed with the package."""
