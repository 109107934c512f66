"""Batch jobs, kept in a store that any gateway can work from."""
