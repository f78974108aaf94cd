"""Predictions for held-out samples, and what is made of them."""
