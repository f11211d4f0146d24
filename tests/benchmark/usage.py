"""`usage` on large databases, beside reading them whole."""

import statistics
import subprocess
import sys
import threading
import time

from tests.support.home import CLI
from tests.support.ledgers import Ledger

DAYS, SIZE, REPLIES_IN_A_SESSION = 90, 2 * 10**9, 50
_BASELINE = """
import json, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
rows = database.execute("SELECT data FROM message UNION ALL SELECT data FROM session_message").fetchall()
print(sum(json.loads(data)["cost"] for (data,) in rows))
"""


def run(home):
    """1.x has the older half, whose outputs are in a table of their own; 2.x has them in the messages that we read."""
    for replies in (100_000, 1_000_000):
        ledger = _filled(replies)
        ours, theirs = _measured([*CLI, "usage"]), _measured([sys.executable, "-c", _BASELINE, str(ledger.path)])
        alone, beside = _slowest_write(ledger, ["sleep", "2"]), _slowest_write(ledger, [*CLI, "usage"])
        yield (
            f"{ledger.path.stat().st_size / 1e9:.1f} GB, {replies:,} replies in {DAYS} days: 30 days in {ours}, "
            f"against {theirs} for all at once; the slowest write {beside:.1f} ms, and {alone:.1f} ms alone"
        )
        ledger.sql.close()
        ledger.path.unlink()


def _filled(replies):
    ledger, now = Ledger(), time.time()
    output = ('A line of a tool\'s "output".\n' * 1000)[: SIZE // replies - 1000]
    ledger.sql.executescript("PRAGMA synchronous = off; BEGIN")
    for number in range(replies):
        moment, session = now - DAYS * 86_400 * (1 - number / replies), number // REPLIES_IN_A_SESSION
        ledger.reply(
            moment, 1 + (number > replies / 2), f"ses_{session}", folder=f"/work/{session % 20}", output=output
        )
        if number % 5000 == 0:
            ledger.sql.executescript("BEGIN")
    ledger.sql.executescript("PRAGMA wal_checkpoint(TRUNCATE)")
    return ledger


# A child's peak memory starts at its parent's, so the parent must be small.
_MEASURING = """
import os, subprocess, sys, time
began, child = time.monotonic(), subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, used = os.wait4(child.pid, 0)
print(time.monotonic() - began, used.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def _measured(command):
    runs = (subprocess.check_output([sys.executable, "-c", _MEASURING, *command]).split() for _ in range(3))
    seconds, sizes = zip(*(map(float, each) for each in runs), strict=True)
    return f"{statistics.median(seconds):.2f} s and {max(sizes):.0f} MB"


def _slowest_write(ledger, command):
    reader = threading.Thread(target=subprocess.run, args=(command,), kwargs={"stdout": subprocess.DEVNULL})
    reader.start()
    slowest = 0
    while reader.is_alive():
        began = time.monotonic()
        ledger.reply(time.time(), 2)
        slowest = max(slowest, time.monotonic() - began)
        time.sleep(0.005)
    return slowest * 1000
