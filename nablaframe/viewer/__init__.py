"""The viewer: what it shows of a run, measured into evidence, and the figures that show it and run the model."""
