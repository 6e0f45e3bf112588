"""Stage 2: a finger's skin, and each placing of it on the sensor."""
