"""The analyses that users call."""
