from .handwritten import load_handwritten as load_handwritten
from .missingness import hide_cells as hide_cells
from .missingness import hide_samples as hide_samples
from .missingness import keep_only as keep_only
from .missingness import modality_subsets as modality_subsets
from .multimodal_data import MultimodalData as MultimodalData
from .noise import corrupt as corrupt
