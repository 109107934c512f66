"""Follows faces from frame to frame, and links tracklets into tracks."""
