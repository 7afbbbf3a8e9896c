"""From systems to scores, metrics, intervals and a report. It knows nothing of generators or export folders."""
