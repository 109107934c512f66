"""Runs the gateway and the models on Ray Serve. No other package imports Ray."""
