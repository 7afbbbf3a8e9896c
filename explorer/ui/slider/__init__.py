"""The New slider tab."""
