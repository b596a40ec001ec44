"""Randomised trees, for thresholds, ordered classes and categories."""
