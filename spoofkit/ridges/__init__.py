"""Ridge analysis: flow, ridge maps, minutiae and learned descriptions of a print."""
