"""What OpenCode itself offers: its two HTTP APIs, its log, its database and its plugins."""
