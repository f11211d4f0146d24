"""What knows OpenCode's APIs, files, flags and versions."""
