"""Experiment files, the runs that they describe, their results, and the papers' experiments."""
