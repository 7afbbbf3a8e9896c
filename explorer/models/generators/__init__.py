"""The StyleGANs that draw faces, and SAM."""
