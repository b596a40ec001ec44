"""Multimodal data: the container, readers, bundled data, and simulated missingness and noise."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
