"""`facesr compare`: ranks reference photos by embeddings or by Enhanced LFD."""
