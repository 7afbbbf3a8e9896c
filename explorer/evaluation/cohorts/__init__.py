"""Subjects who all have the same pictures at every age, and so can be compared in blocks."""
