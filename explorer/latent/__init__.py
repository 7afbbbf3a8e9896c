"""Boundaries, edits and the anomaly map: arrays in, arrays out."""
