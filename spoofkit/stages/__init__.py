"""The generator's three stages: master print, impression and texture."""
