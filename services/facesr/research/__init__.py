"""Data sets, training and evaluation. Nothing in the main job imports this package."""
