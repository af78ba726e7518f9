"""What `nablaframe measure` needs around the scripts: the dear jobs, their order, and the release as an input."""
