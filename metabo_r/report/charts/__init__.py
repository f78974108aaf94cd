"""The Altair figures, a file per workflow."""
