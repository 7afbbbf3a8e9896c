"""From a recipe to an exported data set: sample, balance, plan, review, render, export."""
