from .inputs import Inputs as Inputs
from .preprocessing import Preprocessing as Preprocessing
from .pretrained_text import PretrainedText as PretrainedText
