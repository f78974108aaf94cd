"""Fitted models on new samples."""
