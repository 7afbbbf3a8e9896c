"""Measurements behind `docs/figures.md`. Not installed with the package."""
