"""A file for each workflow, with its `Section` and what draws its figures."""
