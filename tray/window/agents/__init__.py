"""The page of all that runs, waits or has died."""
