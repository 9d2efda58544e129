"""Metrics, clusters, dynamics and plots, for any model."""
