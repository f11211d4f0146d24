"""A random walk of real OpenCode, after each step of which the tray must agree with OpenCode's own lists."""
