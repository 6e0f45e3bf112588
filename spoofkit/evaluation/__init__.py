"""Detectors, and the measures of quality, leakage and detection."""
