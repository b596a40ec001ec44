"""From each kind of modality to fixed embeddings, batch tensors and a network to read them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
