"""The menu, as a pure function of the snapshot."""
