"""Users' modalities, converted and brought to one row order."""
