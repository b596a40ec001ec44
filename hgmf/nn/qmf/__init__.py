"""QMF: per-sample modality weights that fall when a modality looks unreliable."""
