"""D-Bus, as far as the icon and its notifications need it."""
