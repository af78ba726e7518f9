"""What we add to CommonMark, one rule a file."""
