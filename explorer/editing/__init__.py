"""Moves a face through the latent space: boundaries, the solver, anomalies, and how they are trained."""
