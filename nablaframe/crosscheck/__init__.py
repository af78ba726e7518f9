"""The cross-check: our model on the CPU, against PyTorch or against another JAX device."""
