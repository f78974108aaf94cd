"""Data sets, their preparation and their resampling."""
