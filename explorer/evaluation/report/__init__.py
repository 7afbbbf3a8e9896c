"""The tables, figures and page that every study's report is made of."""
