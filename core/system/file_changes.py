"""Knowing when files need not be looked at."""

from collections.abc import Set


class FileChanges:
    """This one never knows, and is for a system that does not tell us. For one thread."""

    def watch(self, paths: Set[str]) -> None:
        """Instead of the earlier ones. A path need not exist, and of a folder only the list of its entries counts."""

    def may_have_happened(self) -> bool:
        """Since it was last asked, or given other paths."""
        return True
