"""Starting other programs, detached from ours."""
