"""Outcomes in words, the same for every front end."""
