"""A made-up clip to try facesr on."""
