"""Load and fault tests of the service, on loopback and through its public API."""
