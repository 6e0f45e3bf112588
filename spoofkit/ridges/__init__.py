"""Classical ridge analysis: mask, flow, period, ridge maps and NBIS."""
