"""Data files that ship with the program. Private, like the rest of the package."""
