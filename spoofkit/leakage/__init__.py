"""Whether a real finger is in a synthetic set: search, controls, verdict and screening."""
