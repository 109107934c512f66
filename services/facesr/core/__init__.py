"""The values that every stage shares: frames, boxes, tracklets, events, settings and errors. No I/O."""
