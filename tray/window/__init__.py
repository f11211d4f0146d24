"""The window. It has a process of its own, which ends with it, and is one more client of the service."""
