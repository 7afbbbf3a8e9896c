"""The benchmark, on a user's own photographs. They are only read."""
