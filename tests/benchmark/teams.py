"""The team's tools: their server's start and size, and their cost once a team's files have grown."""

import json
import sys
import time
from statistics import median

from opencode_tray.core.base.files import write_atomically
from opencode_tray.core.teams import inbox, roster, store
from tests.benchmark.measuring import megabytes, timed
from tests.support.home import CLI
from tests.support.mcp_client import McpClient

_ON_THE_SDK = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("bare")
server.tool(name="server_status")(lambda: "ok")
server.run()
"""
RUNS = 15


def fill(home, team, messages, tasks, names=("alice", "bob")):
    """Each task but the first waits for the one before."""
    roster.create(team, "", str(home.project()), "session")
    for name in names:
        roster.add(team, name, "Hello", str(home.project()), "tmux", False)
    message = inbox.new_message(names[0], "A line of a report. " * 22, "Report", "blue", read=True)
    store.write(inbox.path(team, "team-lead"), [message] * messages)
    store.tasks_dir(team).mkdir(parents=True)
    for number in range(1, tasks + 1):
        links = {"blocks": [str(number + 1)] * (number < tasks), "blockedBy": [str(number - 1)] * (number > 1)}
        task = {"id": str(number), "subject": "Do it", "description": "In some detail. " * 20, "status": "pending"}
        (store.tasks_dir(team) / f"{number}.json").write_text(json.dumps({**task, **links}))


def server(home):
    """Until it has listed its tools; and its size once it has sent a message."""
    fill(home, "docs", 1, 1)
    for name, command in (("ours", CLI), ("one empty tool on the SDK", [sys.executable, "-c", _ON_THE_SDK])):
        starts = []
        for _ in range(RUNS):
            began = time.monotonic()
            client = McpClient(home, home.project(), command, {"OPENCODE_TRAY_TEAMMATE": "docs/alice/1"})
            client.ask("tools/list")
            starts.append(time.monotonic() - began)
            if command is CLI:
                client("send_message", team_name="docs", type="message", recipient="team-lead", content="Done")
            size = megabytes(client.process.pid)
            client.process.kill()
        yield f"{name}: {median(starts):.3f} s, {size:.1f} MB"


def files(home):
    """Through the server. The floor is writing a file of the inbox's size to the disk."""
    for team, messages, tasks in (("small", 10, RUNS), ("large", 10_000, 1000)):
        fill(home, team, messages, tasks)
        alice = McpClient(home, home.project(), env={"OPENCODE_TRAY_TEAMMATE": f"{team}/alice/1"})
        data, ids = inbox.path(team, "team-lead").read_bytes(), [str(number + 1) for number in range(RUNS)]
        letter = {"team_name": team, "type": "message", "recipient": "team-lead", "content": "Done"}
        times = {
            "send": [timed(alice, "send_message", **letter) for _ in ids],
            "floor": [timed(write_atomically, home.path / "copy", data) for _ in ids],
            "change a task": [timed(alice, "task_update", team_name=team, task_id=key, subject="New") for key in ids],
            "complete one": [
                timed(alice, "task_update", team_name=team, task_id=key, status="completed") for key in ids
            ],
        }
        figures = "; ".join(f"{what} {median(each) * 1000:.1f} ms" for what, each in times.items())
        yield f"{messages} messages ({len(data) / 2**20:.1f} MB), {tasks} tasks: {figures}"
