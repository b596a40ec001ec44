"""Linear models on the columns that each episode selects."""
