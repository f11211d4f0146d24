"""The page of what happened while the user was away."""
