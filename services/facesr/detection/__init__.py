"""Finds faces: the motion gate, tiling, box decoding and NMS."""
