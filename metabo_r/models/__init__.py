"""The classifiers, their search spaces and their tuning."""
