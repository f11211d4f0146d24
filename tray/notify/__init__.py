"""From events to notifications."""
