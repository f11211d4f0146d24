"""Carrying one HTTP request and its reply."""
