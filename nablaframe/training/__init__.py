"""Training: the fast step, resumable runs, replay and the worker pool. Importing this package starts no JAX."""
