"""From tables to samples: ids, orientation, roles and joining, for files and Python objects alike."""
