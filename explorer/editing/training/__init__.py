"""`train-boundaries`: prepares a generator for edits, from its own pictures alone."""
