"""What every layer shares: seeds, storage, devices, presets and the training loop."""
