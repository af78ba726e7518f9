"""Measurements on one model. Each is a function of a model, windows and sites; none knows of our studies."""
