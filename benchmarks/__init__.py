"""Times each feature beside another program or a lower bound, on synthetic footage."""
