"""The immutable state, and the pure functions that change and read it."""
