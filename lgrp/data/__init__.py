"""Instances, benchmarks and task splits. Nothing here imports torch."""
