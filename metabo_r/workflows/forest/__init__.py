"""Random-forest margins and signal significance."""
