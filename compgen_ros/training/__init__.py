"""Caching, training and evaluation on labelled bags."""
