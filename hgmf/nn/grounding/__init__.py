"""Text grounding (Min et al., ECCV 2022): features supervised by sentences that describe the samples."""
