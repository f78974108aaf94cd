"""Figures as data, which Vega-Lite and ggplot2 both draw."""
