"""Ways from a likelihood to an uncertainty."""
