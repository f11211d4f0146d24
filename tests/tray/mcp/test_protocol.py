"""Our end of MCP, against the official SDK's client and against one that misbehaves."""

import json
import os

import anyio
import mcp
import pytest

from opencode_tray.core.teams import inbox, roster
from opencode_tray.tray.mcp import stdio
from tests.support.home import CLI
from tests.support.mcp_client import McpClient, ToolFailed

DOCS = {"team_name": "docs"}


@pytest.fixture
def lead(home):
    roster.create("docs", "", str(home.project()), "session")
    return McpClient(home, home.project())


def reply_to(client, line):
    client.process.stdin.write(line + b"\n")
    client.process.stdin.flush()
    return json.loads(client.process.stdout.readline())


@pytest.mark.parametrize(
    ("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25"), ("2026-07-28", "2026-07-28")]
)
def test_the_official_client_lists_and_calls_the_tools(home, mode, version):
    async def use():
        server = mcp.StdioServerParameters(command=CLI[0], args=[*CLI[1:], "mcp"], env=dict(os.environ))
        async with mcp.Client(server, mode=mode) as client:
            assert client.protocol_version == version
            assert len((await client.list_tools()).tools) == 18
            await client.call_tool("team_create", DOCS)
            await client.call_tool("task_create", {**DOCS, "subject": "Übersetzen 日本語", "description": ""})
            return await client.call_tool("task_list", DOCS), await client.call_tool("task_get", DOCS)

    listed, refused = anyio.run(use)
    assert [task["subject"] for task in listed.structured_content["result"]] == ["Übersetzen 日本語"]
    assert json.loads(listed.content[0].text) == listed.structured_content["result"][0]
    assert refused.is_error and "task_id is missing" in refused.content[0].text


def test_arguments_are_taken_as_models_send_them(lead):
    for subject in ("[1]", "null"):
        task = lead("task_create", **DOCS, subject=subject, description="", metadata='{"size": 2}', invented=True)
        assert (task["subject"], task["metadata"]) == (subject, {"size": 2})
    changed = lead("task_update", **DOCS, task_id="2", add_blocked_by='["1"]', subject="null", status=None)
    assert (changed["blockedBy"], changed["subject"]) == (["1"], "null")
    assert lead("read_inbox", **DOCS, agent_name="team-lead", unread_only="true", limit="5") == {"result": []}
    with pytest.raises(ToolFailed, match=r"status does not fit.*in_progress"):
        lead("task_update", **DOCS, task_id="1", status="done")


def test_an_argument_in_camel_case_counts_and_a_shortened_one_is_refused(lead):
    assert lead("task_create", teamName="docs", subject="A", description="", activeForm="Aing")["activeForm"] == "Aing"
    with pytest.raises(ToolFailed, match=r"no argument plan\. Use plan_mode_required"):
        lead("spawn_teammate", **DOCS, name="ivy", prompt="Hello", plan=True)


def test_a_team_that_someone_else_deleted_is_no_longer_active(home, lead):
    lead("team_create", team_name="mine")
    home.cli("team", "delete", "mine")
    assert lead("server_status")["active_team"] is None


def test_a_cancelled_poll_gets_no_reply_and_takes_no_message(lead):
    poll = lead.begin("poll_inbox", **DOCS, agent_name="team-lead")
    lead.notify("notifications/cancelled", requestId=poll)
    assert lead.ask("ping") == {}
    inbox.append("docs", "team-lead", inbox.new_message("alice", "Done"))
    assert lead.process.communicate(timeout=20)[0] == b""
    assert len(inbox.read("docs", "team-lead", unread_only=True)) == 1


def test_a_poll_holds_up_no_other_call_until_there_are_too_many_and_ends_with_the_input(lead):
    lead.begin("poll_inbox", **DOCS, agent_name="team-lead", timeout_ms=600_000)
    assert lead("task_list", **DOCS) == {"result": []}
    for _ in range(stdio.MAX_AT_ONCE - 1):
        lead.begin("poll_inbox", **DOCS, agent_name="team-lead", timeout_ms=600_000)
    assert "limit is 64 calls" in reply_to(lead, b'{"id": "x", "method": "ping"}')["error"]["message"]
    lead.process.communicate(timeout=20)
    assert lead.process.returncode == 0


def test_a_bad_line_is_refused_and_the_next_is_answered(lead):
    for line, code in [
        (b"{", stdio.NOT_JSON),
        (b'"\xff"', stdio.NOT_JSON),
        (b"[" * 100_000, stdio.NOT_JSON),
        (b"[]", stdio.BAD_REQUEST),
        (b" " + b"x" * (2 * stdio.MAX_REQUEST_BYTES + 5), stdio.BAD_REQUEST),
        (b'\r\n{"id": 1, "method": "no/such"}\r', stdio.NO_SUCH_METHOD),
        (b'{"id": 2, "method": "tools/call", "params": {"name": []}}', stdio.BAD_PARAMETERS),
    ]:
        assert reply_to(lead, line)["error"]["code"] == code
        assert lead.ask("ping") == {}
