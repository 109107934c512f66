"""Makes a face's pictures: frame selection, alignment, fusion, the network and the fidelity check."""
