"""Markdown and a release become pages. This package knows nothing of models."""
