"""The feed-forward language model."""
