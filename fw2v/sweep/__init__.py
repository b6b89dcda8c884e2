"""Training and scoring a grid of settings, and comparing the results."""
