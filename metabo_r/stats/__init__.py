"""Tests of single features, of any signal, and of the design."""
