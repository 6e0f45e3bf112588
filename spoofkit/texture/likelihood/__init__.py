"""Our design of stage 3: a renderer that draws each pixel given the ones before it."""
