"""The icon, its menu and the notifications."""
