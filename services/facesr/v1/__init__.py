"""Stubs of the gRPC API, generated from `proto/`."""
