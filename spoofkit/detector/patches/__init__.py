"""Our detector: one small network on patches, which also knows what it has not seen."""
