"""Commands beside the main job: `enhance` and `compare`."""
