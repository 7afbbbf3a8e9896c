"""Finds and aligns a face, and estimates its attributes."""
