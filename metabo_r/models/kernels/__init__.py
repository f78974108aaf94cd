"""The compiled loops beneath the models."""
