from .inputs import Inputs as Inputs
from .preprocessing import Preprocessing as Preprocessing
