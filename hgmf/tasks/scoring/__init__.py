"""How each task is scored, and how its predictions are written as a table."""
