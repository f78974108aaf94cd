"""Errors, seeds and threads, results and their saved form."""
