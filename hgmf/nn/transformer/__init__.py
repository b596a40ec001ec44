"""The missing-modality transformer of Ma et al. (CVPR 2022)."""
