"""The weights-only reader's test: pack models with their names hidden, and score what a reader says of them."""
