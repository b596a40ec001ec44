"""Kernel ridge regression, the default source."""
