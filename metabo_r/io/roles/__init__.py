"""The step that gives every row and column of a table its role, for files and data frames."""
