"""Stems: one network per modality, from the rows that have it to tokens."""
