"""Stage 3: renderers, with the sensor and the materials that they draw."""
