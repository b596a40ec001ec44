"""Features and labels diffused along the user's own relations."""
