"""A linear model of each feature: the table that a paper prints."""
