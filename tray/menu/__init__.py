"""The menu as data: what there is, and what can be done with it. The icon and the window both show it."""
