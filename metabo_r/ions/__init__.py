"""Isotopes, adducts and losses."""
