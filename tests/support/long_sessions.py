"""A large, realistic session, written into a database with the tables of either generation."""

import contextlib
import hashlib
import itertools
import json
import os
import sqlite3
import time

from opencode_tray.core.opencode import database

_SESSION = """(id text PRIMARY KEY, parent_id text, directory text, title text, agent text, revert text,
    project_id text DEFAULT 'one', path text,
    permission text, time_created integer, time_updated integer, time_viewed integer)"""
_TIMES = "time_created integer, time_updated integer, data text"
_SCHEMAS = {
    1: f"""
CREATE TABLE IF NOT EXISTS session {_SESSION};
CREATE TABLE IF NOT EXISTS message (id text PRIMARY KEY, session_id text, {_TIMES});
CREATE TABLE IF NOT EXISTS part (id text PRIMARY KEY, message_id text, session_id text, {_TIMES});
CREATE TABLE IF NOT EXISTS todo (session_id text, content text, status text, position integer);
CREATE INDEX IF NOT EXISTS message_by_time ON message (session_id, time_created, id);
CREATE INDEX IF NOT EXISTS part_by_message ON part (message_id, id);
""",
    2: f"""
CREATE TABLE IF NOT EXISTS session_v2 {_SESSION};
CREATE TABLE IF NOT EXISTS session_message (id text PRIMARY KEY, session_id text, type text, seq integer, {_TIMES});
CREATE TABLE IF NOT EXISTS session_inbox (
    id text PRIMARY KEY, session_id text, type text, payload text, enqueued_seq integer, time_created integer
);
CREATE INDEX IF NOT EXISTS session_message_by_seq ON session_message (session_id, seq);
CREATE INDEX IF NOT EXISTS session_message_by_time ON session_message (session_id, time_created, id);
""",
}
_TOKENS = {"input": 900, "output": 100, "reasoning": 0, "cache": {"read": 20_000, "write": 0}}
_SOURCE = "".join(f"{line}:     total = add_up(rows[{line}], limit={line})\n" for line in range(1, 101))
_TESTS = "".join(f"tests/test_part_{each}.py ........................ [{each * 2:3}%]\n" for each in range(50))
REPORT = """## Summary

I fixed the open redirect in `login()`, and **added tests** for it.

| File | Change |
|---|---|
| `auth/login.py` | Checks the target's host |
| `tests/test_login.py` | Three new cases |

```python
def is_safe(url: str) -> bool:
    return urlsplit(url).netloc in ("", settings.HOST)
```

1. Relative targets still work.
2. Other hosts lead to the home page.
"""


class StoredSession:
    """A session in the database of the current environment. `sql` changes it in any other way."""

    def __init__(self, generation, session="ses_long", folder="/work/api", title="Fix the login redirect", **row):
        self.generation, self.id, self.folder = generation, session, str(folder)
        self.path = database.path_for(os.environ)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.sql = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        self.sql.executescript(f"PRAGMA journal_mode = wal; PRAGMA synchronous = off; {_SCHEMAS[generation]}")
        self.now = int(row.pop("began", time.time() - 3600) * 1000)
        self._numbers, self._prompt = itertools.count(1), ""
        row.update(id=session, directory=self.folder, title=title, time_created=self.now, time_updated=self.now)
        self._insert("session" if generation == 1 else "session_v2", **row)

    def _insert(self, table, **row):
        values = [json.dumps(each) if isinstance(each, dict) else each for each in row.values()]
        self.sql.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", values)

    def _message(self, kind, data, parts=(), is_open=False):
        number, began = next(self._numbers), self.now + 100
        self.now = began + 900 * (kind == "assistant")
        name = f"msg_{number:08}{self.id[4:]}"
        ended = {"completed": self.now, "streamed": self.now} if kind == "assistant" and not is_open else {}
        row = {"session_id": self.id, "time_created": began, "time_updated": self.now}
        data = {**data, "time": {"created": began, **ended}}
        if self.generation == 2:
            self._insert("session_message", id=name, type=kind, seq=number, data=data, **row)
            return name
        self._insert("message", id=name, data={"role": kind, **data}, **row)
        for at, part in enumerate(parts):
            self._insert("part", id=f"prt_{name[4:]}{at:03}", message_id=name, data=part, **row)
        return name

    def prompt(self, text):
        data = {"text": text} if self.generation == 2 else {"agent": "build"}
        self._prompt = self._message("user", data, [{"type": "text", "text": text}])
        return self._prompt

    def call(self, tool, arguments, output="", status="completed", **metadata):
        """A piece for `reply`. With the status "error", `output` is the error."""
        state = {"status": status, "input": arguments, "metadata": metadata}
        if self.generation == 1:
            state["error" if status == "error" else "output"] = output
            state["time"] = {"start": self.now + 200, "end": self.now + 800}
            return {"type": "tool", "tool": tool, "callID": "call_1", "state": state}
        result = (
            {"error": {"message": output}} if status == "error" else {"content": [{"type": "text", "text": output}]}
        )
        times = {"created": self.now + 200, "completed": self.now + 800}
        return {"type": "tool", "name": tool, "id": "call_1", "state": {**state, **result}, "time": times}

    def edit(self, file, hunks):
        path = f"{self.folder}/{file}"
        stored = {"file": path, "patch": f"Index: {path}\n{'=' * 67}\n--- {path}\n+++ {path}\n{hunks}"}
        lines = hunks.splitlines()[1:]
        old, new = ("\n".join(line[1:] for line in lines if line[0] != absent) for absent in "+-")
        metadata = {"filediff": stored, "diff": stored["patch"]} if self.generation == 1 else {"files": [stored]}
        return self.call("edit", {"filePath": path, "oldString": old, "newString": new}, "Edited.", **metadata)

    def reply(self, *pieces, is_open=False, trees=None):
        """One step, of texts and calls. With no call it ends the turn. `trees` are the snapshots around it."""
        parts = [{"type": "text", "text": each} if isinstance(each, str) else each for each in pieces]
        finish = None if is_open else "tool-calls" if any(each["type"] == "tool" for each in parts) else "stop"
        spent, (before, after) = {"finish": finish, "cost": 0.004, "tokens": _TOKENS}, trees or (None, None)
        if self.generation == 1:
            ends = [] if is_open else [{"type": "step-finish", "snapshot": after, **spent}]
            data = {"parentID": self._prompt, "providerID": "loop", "modelID": "main", **spent}
            return self._message(
                "assistant", data, [{"type": "step-start", "snapshot": before}, *parts, *ends], is_open
            )
        data = {"model": {"providerID": "loop", "id": "main"}, "snapshot": {"start": before, "end": after}, **spent}
        name = self._message("assistant", {**data, "content": parts}, is_open=is_open)
        if finish == "stop":
            self._message("idle", {"outcome": "succeeded"})
        return name

    def work(self, steps, steps_a_turn=40):
        """Whole turns with that many tool calls in all, each in a message of its own, with outputs of 1 to 5 KB."""
        with contextlib.closing(self.sql.execute("BEGIN")):
            for number in range(steps):
                if number % steps_a_turn == 0:
                    self.prompt(f"Fix the open redirect in login(), part {number // steps_a_turn + 1}. Run the tests.")
                words = [f"Next I will look at how `handler_{number}` uses the **session**."] * (number % 4 == 0)
                tree = hashlib.sha1(b"%d" % number).hexdigest()
                self.reply(*words, self._usual_call(number), trees=(tree, tree))
                if (number + 1) % steps_a_turn == 0 or number + 1 == steps:
                    self.reply(REPORT)
            self.sql.execute("COMMIT")
        return self

    def _usual_call(self, number):
        file, line = f"src/part_{number % 37}.py", 10 * (number // 37) + 1
        match number % 8:
            case 0 | 1 | 4:
                return self.call("read", {"filePath": f"{self.folder}/{file}"}, _SOURCE, preview=_SOURCE[:900])
            case 2:
                return self.call("grep", {"pattern": f"handler_{number}"}, _SOURCE[:1000], matches=20)
            case 3 | 5:
                body = (
                    f" def step_{number}(rows):\n-    return sum(rows)\n+    checked(rows)\n+    return total(rows)\n"
                )
                return self.edit(file, f"@@ -{line},2 +{line},3 @@\n{body}")
        command = {"command": f"pytest -q tests/test_part_{number}.py", "description": "Run the tests"}
        return self.call("bash" if self.generation == 1 else "shell", command, _TESTS, exit=int(number % 24 == 6))


def write_long_session(generation, steps=2000, **options):
    """Write a finished session of that many steps, and return it. Its `id` is "ses_long" unless `session` is given."""
    options.setdefault("began", time.time() - 1.2 * steps - 60)
    return StoredSession(generation, **options).work(steps)
