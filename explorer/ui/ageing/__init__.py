"""The Ageing tab."""
