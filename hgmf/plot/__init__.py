"""Plots of a model, beside those of :mod:`hypergraph.plot`. Each returns the ``ax`` given, or new axes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
