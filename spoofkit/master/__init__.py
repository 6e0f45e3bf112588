"""Stage 1: master prints, from BigGAN, or grown along the field of a flow GAN or a population model."""
