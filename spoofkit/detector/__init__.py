"""Spoof detectors: networks, training, thresholds, scoring and export."""
