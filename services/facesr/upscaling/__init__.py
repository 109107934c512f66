"""`facesr upscale`: enlarges ready-made bursts by any of several methods."""
