"""OpenCode 2.x."""
