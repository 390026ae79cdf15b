"""Runs the paper's experiments, and builds docs/results.md from their records."""
