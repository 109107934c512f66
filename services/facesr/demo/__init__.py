"""Makes a synthetic clip to try facesr on."""
