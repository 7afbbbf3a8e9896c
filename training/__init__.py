"""Scripts that rebuild `assets/`. Not installed with the package."""
