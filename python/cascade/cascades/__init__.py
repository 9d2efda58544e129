"""Bodén's cascade: its stages, their classes, and the gate that mixes them.

It works on `Networks` and on numbered text, and knows no task, so any task can have a primary and a
segmentation.
"""
