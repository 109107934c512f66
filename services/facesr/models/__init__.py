"""The model catalogue, each model's facts, and the runtimes that run a model."""
