"""Wiring of the published methods: from the estimator's settings to encoder stages, and back to results."""
