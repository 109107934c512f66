"""The embedder, and what its likenesses say: who is the same person, and what is no face."""
