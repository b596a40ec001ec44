"""What the samples look like without labels: metrics, smoothers, spectra and representatives."""
