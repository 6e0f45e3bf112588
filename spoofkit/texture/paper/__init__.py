"""The paper's design of stage 3: an adversarial encoder-decoder, and the networks of its loss."""
