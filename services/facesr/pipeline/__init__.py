"""Chains the stages: the one driver, segments, overload policies and the sink protocol."""
