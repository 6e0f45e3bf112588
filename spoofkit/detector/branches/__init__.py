"""The paper's detector, with two branches. Detectors of formats 1 and 2 are small ones like it."""
