"""The model that predicts, and the panels projected from it. Both see training rows only."""
