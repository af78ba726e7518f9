"""The measurement scripts of our own report, one for each result or gate. `nablaframe measure` runs them."""
