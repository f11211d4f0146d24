"""Opening one of OpenCode's databases without ever being in its way."""

from pathlib import Path

from ..base.files import change_stamp


def uri_of(database: Path) -> str:
    """A plain read-only connection rebuilds the index of the write-ahead log whenever no other is open.

    It holds a lock meanwhile, and a 1.x that starts just then ends with "database is locked".
    """
    log, index = change_stamp(f"{database}-wal"), change_stamp(f"{database}-shm")
    if log and index:
        mode = "mode=ro&readonly_shm=1"
    elif log and log[1]:
        mode = "mode=ro"  # a copy that lacks the index, which has to be made
    else:
        mode = "immutable=1"  # nobody has it open, and whoever opens it now writes to a new log
    return f"{database.absolute().as_uri()}?{mode}"
