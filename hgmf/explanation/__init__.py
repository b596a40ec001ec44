"""Why a model predicts what it does, and what to measure next. The estimators' methods are the way in."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
