"""Single features against twelve learners."""
