"""Each instance's descendants, learnt from the rows that discovery reads anyway."""

from collections.abc import Iterable

from ..state.model import ProcessId
from ..system.process import is_running
from ..system.process_table import Row
from .dossier import Dossier

_PRUNE_EVERY = 500


class Lineage:
    def __init__(self) -> None:
        self._families: dict[int, tuple[ProcessId, Dossier]] = {}
        self._prune_at = _PRUNE_EVERY

    def add_root(self, root: ProcessId, dossier: Dossier) -> None:
        """An instance that another one started is no leftover of it, nor are its own children."""
        if earlier := self._families.get(root.pid):
            earlier[1].descendants = earlier[1].descendants - {root}
        self._families[root.pid] = (root, dossier)

    def note(self, rows: Iterable[Row]) -> None:
        strangers = list(rows) if self._families else []
        # PIDs wrap round, so a child can be listed before its parent.
        while strangers and len(left := [row for row in strangers if not self._adopt(row)]) < len(strangers):
            strangers = left
        if len(self._families) > self._prune_at:
            self._families = {pid: entry for pid, entry in self._families.items() if is_running(entry[0])}
            for dossier in {id(dossier): dossier for _, dossier in self._families.values()}.values():
                dossier.descendants = set(filter(is_running, dossier.descendants))
            self._prune_at = len(self._families) + _PRUNE_EVERY

    def _adopt(self, row: Row) -> bool:
        known = self._families.get(row.process.pid)
        if known and known[0] == row.process:
            return True
        parent = self._families.get(row.parent)
        if not parent or not is_running(parent[0]) or row.process.is_older_than(parent[0]):
            return False
        self._families[row.process.pid] = (row.process, parent[1])
        # A new set each time, since other threads read it.
        parent[1].descendants = parent[1].descendants | {row.process}
        return True
