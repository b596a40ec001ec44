"""The plain learners with which the baselines meet each task."""
