"""Research reports in which every number can be checked."""
