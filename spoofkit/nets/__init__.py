"""Layers and the adversarial game that two stages share."""
