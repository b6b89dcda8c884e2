"""Training and applying a linear classifier of texts."""
