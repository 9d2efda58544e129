"""The data and the measures of Frank & Mathis's experiments."""
