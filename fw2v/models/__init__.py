"""The models, each of which extends the engine's Trainer."""
