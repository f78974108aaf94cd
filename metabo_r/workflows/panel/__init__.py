"""Small biomarker panels."""
