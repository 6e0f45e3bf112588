"""Measures of prints and of detectors, and reports of them."""
