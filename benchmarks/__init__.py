"""Times each feature beside its peer or its floor, on footage that it makes. Needs the `dev` extra."""
