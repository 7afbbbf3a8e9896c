"""Shows a benchmark's results: tables, figures, one HTML page, and files for a paper."""
