"""The three checks on what an interpretability result means, for any model."""
