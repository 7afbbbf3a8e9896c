"""From an exported data set to its report: embeddings, pairs, scores, metrics."""
