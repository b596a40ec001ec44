from . import data as data
from . import evaluation as evaluation
from . import nn as nn
from .classifier import HGMFClassifier as HGMFClassifier
from .data.multimodal_data import MultimodalData as MultimodalData
from .evaluation.sweep import evaluate as evaluate
from .persistence import load as load
from .regressor import HGMFRegressor as HGMFRegressor
