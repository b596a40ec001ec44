"""Whole models: preprocessing, sources, graph and core, put together."""
