"""Finds, reads, labels and measures real photographs."""
