"""Data sets, their outcome and design, and every split and permutation."""
