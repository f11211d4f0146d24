"""Finding OpenCode processes, probing them and learning how they end."""
