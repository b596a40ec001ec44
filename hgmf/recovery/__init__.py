"""Recovering absent modalities from those that are present."""
