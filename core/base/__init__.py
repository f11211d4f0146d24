"""Files, settings, text, errors and threads: what knows neither OpenCode nor an operating system."""
