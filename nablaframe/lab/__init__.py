"""The MLP lab: hand-designed constructions, and three phases of observation on Pythia-14M."""
