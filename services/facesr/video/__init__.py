"""Reads files, stills and cameras as timed frames, and writes video."""
