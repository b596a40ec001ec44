"""Which modalities of which samples can be trusted."""
