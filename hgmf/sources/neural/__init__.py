"""Networks as a source, and the published methods as their stages."""
