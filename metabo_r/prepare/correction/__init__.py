"""Removing drift and batch effects, without a look at the outcome."""
