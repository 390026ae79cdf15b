"""Scores, plots and run records. Nothing here imports torch."""
