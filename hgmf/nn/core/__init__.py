"""Cores: the graph layers that turn encodings into predictions."""
