"""A robot arm that says what it just did."""

__version__ = '0.3.0'
