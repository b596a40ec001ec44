from . import data as data
from . import nn as nn
from .classifier import HGMFClassifier as HGMFClassifier
from .data.multimodal_data import MultimodalData as MultimodalData
from .persistence import load as load
from .regressor import HGMFRegressor as HGMFRegressor
