"""Learning from text that only ``fit`` is given: descriptions of the classes, or a text per sample."""
