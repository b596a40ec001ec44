"""Clusters without labels: how many, which, how stable, and what marks them."""
