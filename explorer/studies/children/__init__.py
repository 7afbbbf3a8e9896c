"""The study of children, race and gender, on an exported data set."""
