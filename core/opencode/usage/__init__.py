"""Cost and tokens, from OpenCode's databases. Never in the tray's own process."""
