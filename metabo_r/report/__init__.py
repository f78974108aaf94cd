"""Figures, the HTML report and saved results."""
