"""The three stages joined: the generator, fitting it, and what it writes."""
