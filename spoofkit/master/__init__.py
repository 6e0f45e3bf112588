"""Stage 1: master prints, from BigGAN or from a flow GAN and ridge growth."""
