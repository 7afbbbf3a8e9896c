"""The study of growing old, on photographs or synthetic adults."""
