"""Encoders: from the modalities that a sample has to its node features."""
