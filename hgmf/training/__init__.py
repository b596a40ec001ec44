"""Fitting a model: the one training loop, and what each phase asks it to minimise."""
