"""Times the product beside its peers, for `docs/figures.md`. Not installed with the package."""
