"""What knows an operating system, and nothing of OpenCode."""
