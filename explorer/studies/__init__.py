"""The two studies. Each supplies its pairs, groups and claims to `evaluation`."""
