"""The teams MCP server. Its tools keep the names, arguments and results of the OpenCode Teams MCP server."""

import contextlib
import functools
import inspect
import os
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

import anyio
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from ...core import __version__
from ...core.base.errors import BadInput, TrayError, explain
from ...core.base.files import change_stamp
from ...core.base.threads import start_thread
from ...core.opencode import binary
from ...core.opencode.api import ModelInfo
from ...core.teams import (
    definition,
    health,
    idle_sleep,
    inbox,
    lifecycle,
    messages,
    models,
    names,
    roles,
    roster,
    spawner,
    task_graph,
    tasks,
)

Result = dict[str, Any]
_LONGEST_POLL_MS = 600_000
_MODELS_FRESH_SECONDS = 300


class TeamTools:
    """Each public method is a tool, and its docstring is what the model reads."""

    def __init__(self) -> None:
        me = names.own_identity()
        self._session, self._active_team = str(uuid.uuid4()), me.team if me else None
        self._folder = os.getcwd()  # noqa: PTH109
        self._listed: tuple[float, list[ModelInfo]] | None = None

    def _models(self) -> list[ModelInfo]:
        if not self._listed or time.monotonic() - self._listed[0] > _MODELS_FRESH_SECONDS:
            self._listed = (time.monotonic(), models.available(self._folder))
        return self._listed[1]

    def server_status(self) -> Result:
        """Check that this server works, and see its active team."""
        program, listed = None, 0
        with contextlib.suppress(TrayError):
            program = str(binary.find())
            listed = len(self._models())
        about = {"session_id": self._session, "active_team": self._active_team, "opencode_binary": program}
        return {"status": "ok", "server": definition.MCP_NAME, **about, "available_models_count": listed}

    def list_available_models(self, provider: str | None = None, reasoning_effort: str | None = None) -> list[Result]:
        """List the models that OpenCode can use. Give spawn_teammate a fullModelString."""
        return [
            {
                "provider": each.choice.provider,
                "modelId": each.choice.model,
                "name": each.title,
                "fullModelString": each.choice.name,
                "contextWindow": each.context,
                "maxOutput": each.output,
                "inputModalities": list(each.inputs),
                "outputModalities": list(each.outputs),
                "reasoningEffort": reasoning_effort or None,
            }
            for each in self._models()
            if provider in (None, "", each.choice.provider) and reasoning_effort in (None, "", *each.variants)
        ]

    def list_agent_templates(self) -> list[Result]:
        """List the roles that spawn_teammate takes as its template."""
        return [{"name": name, "description": role.description} for name, role in roles.ROLES.items()]

    def team_create(self, team_name: str, description: str = "") -> Result:
        """Create a team with yourself as its lead, "team-lead". One team at a time."""
        names.require_lead("create a team")
        if self._active_team and roster.config_path(self._active_team).exists():
            raise BadInput(f"This session already leads {self._active_team}. Use that team, or delete it first.")
        config = roster.create(team_name, description, self._folder, self._session)
        self._active_team, path = team_name, str(roster.config_path(team_name))
        return {"team_name": team_name, "team_file_path": path, "lead_agent_id": config["leadAgentId"]}

    def team_delete(self, team_name: str) -> Result:
        """Delete a team with its inboxes and tasks, once it has no teammates. Lead only."""
        message = lifecycle.delete_team(team_name)
        self._active_team = None if self._active_team == team_name else self._active_team
        return {"success": True, "message": message, "team_name": team_name}

    def read_config(self, team_name: str) -> Result:
        """Read a team's configuration and members."""
        names.acting_as(team_name)
        return roster.read(team_name)

    def spawn_teammate(
        self,
        team_name: str,
        name: str,
        prompt: str,
        instructions: str = "",
        model: str = "auto",
        reasoning_effort: str | None = None,
        prefer_speed: bool = False,
        plan_mode_required: bool = False,
        backend: str = "auto",
        auto_close: bool = True,
        template: str = "",
        custom_instructions: str = "",
        worktree: bool = False,
    ) -> Result:
        """Start a teammate on a prompt. Lead only.

        template is a role from list_agent_templates; instructions and custom_instructions add to it.
        backend is auto, tmux, terminal, desktop or headless. With plan_mode_required it cannot edit until you
        approve its plan. With auto_close it sleeps when idle, and a message wakes it. worktree gives it a git
        worktree and branch of its own.
        """
        order = spawner.Order(
            team_name,
            name,
            prompt,
            roster.read(team_name).get("projectDir") or self._folder,
            backend,
            model,
            template,
            "\n\n".join(filter(None, (instructions, custom_instructions))),
            reasoning_effort,
            prefer_speed,
            plan_mode_required,
            auto_close,
            worktree,
            create_team=False,
        )
        message = (
            f"{spawner.describe(spawner.spawn(order))} Its messages come to your inbox; wait for them with poll_inbox."
        )
        return {"agent_id": f"{name}@{team_name}", "name": name, "team_name": team_name, "message": message}

    def send_message(
        self,
        team_name: str,
        type: Literal["message", "broadcast", "shutdown_request", "shutdown_response", "plan_approval_response"],
        recipient: str = "",
        content: str = "",
        summary: str = "",
        request_id: str = "",
        approve: bool | None = None,
        sender: str = "team-lead",
    ) -> Result:
        """Send a message, which wakes a teammate at once.

        message: recipient, content, summary. broadcast: content, summary. shutdown_request (lead): recipient.
        shutdown_response (teammate): request_id, approve. plan_approval_response (lead): recipient, approve.
        """
        sender = names.acting_as(team_name, sender)
        result: Result = {"success": True}
        if type.endswith("_response") and approve is None:
            raise BadInput(f"A {type} needs approve. Set it to true or false.")
        if type == "message":
            result["message"] = messages.send(team_name, sender, recipient, content, summary)
            colour = roster.member(team_name, recipient).get("color")
            route = {"sender": sender, "target": recipient, "targetColor": colour}
            result["routing"] = {**route, "summary": summary, "content": content}
        elif type == "broadcast":
            result["message"] = messages.broadcast(team_name, sender, content, summary)
        elif type == "shutdown_request":
            result["request_id"], result["message"] = messages.request_shutdown(team_name, recipient, content)
            result["target"] = recipient
        elif type == "shutdown_response":
            result["message"] = messages.answer_shutdown(team_name, sender, request_id, bool(approve), content)
        else:
            result["message"] = messages.answer_plan(team_name, recipient, bool(approve), content)
        return result

    def read_inbox(
        self, team_name: str, agent_name: str, unread_only: bool = False, mark_as_read: bool = True
    ) -> list[Result]:
        """Read an inbox. A teammate can read only its own."""
        if names.acting_as(team_name, agent_name) != agent_name:
            raise BadInput(f"That inbox is not yours. Use agent_name={names.acting_as(team_name)!r}.")
        if not inbox.path(team_name, agent_name).exists():
            roster.member(team_name, agent_name)
        return inbox.read(team_name, agent_name, unread_only, mark_as_read)

    async def poll_inbox(self, team_name: str, agent_name: str, timeout_ms: int = 30000) -> list[Result]:
        """Wait for unread messages and mark them read. For the lead: a teammate is woken without it."""
        deadline, stamp = time.monotonic() + min(timeout_ms, _LONGEST_POLL_MS) / 1000, None
        while True:
            # Asynchronous, so that a poll which its caller has cancelled takes no message with it.
            if (current := change_stamp(inbox.path(team_name, agent_name)) or ()) != stamp:
                stamp = current
                if unread := await anyio.to_thread.run_sync(self.read_inbox, team_name, agent_name, True):
                    return unread
            if time.monotonic() >= deadline:
                return []
            await anyio.sleep(0.05)

    def task_create(
        self, team_name: str, subject: str, description: str, active_form: str = "", metadata: Result | None = None
    ) -> Result:
        """Add a task to the team's list."""
        names.acting_as(team_name)
        return tasks.create(team_name, subject, description, active_form, metadata)

    def task_update(
        self,
        team_name: str,
        task_id: str,
        status: Literal["pending", "in_progress", "completed", "deleted"] | None = None,
        owner: str | None = None,
        subject: str | None = None,
        description: str | None = None,
        active_form: str | None = None,
        add_blocks: list[str] | None = None,
        add_blocked_by: list[str] | None = None,
        metadata: Result | None = None,
    ) -> Result:
        """Change a task. Status only moves forward, and not while a blocker is unfinished.

        Setting owner tells that member. Metadata is merged, and null deletes a key.
        """
        change = task_graph.Change(
            status, owner, subject, description, active_form, add_blocks or (), add_blocked_by or (), metadata
        )
        return messages.update_task(team_name, task_id, change, names.acting_as(team_name))

    def task_list(self, team_name: str) -> list[Result]:
        """List the team's tasks."""
        names.acting_as(team_name)
        return list(tasks.read_all(team_name).values())

    def task_get(self, team_name: str, task_id: str) -> Result:
        """Read one task."""
        names.acting_as(team_name)
        return task_graph.get(tasks.read_all(team_name), task_id)

    def force_kill_teammate(self, team_name: str, agent_name: str) -> Result:
        """End a teammate now, and release its tasks. Lead only. Prefer a shutdown_request."""
        return {"success": True, "message": lifecycle.kill(team_name, agent_name)}

    def process_shutdown_approved(self, team_name: str, agent_name: str) -> Result:
        """End a teammate that has approved your shutdown_request. Lead only."""
        return {"success": True, "message": lifecycle.retire(team_name, agent_name)}

    def check_agent_health(self, team_name: str, agent_name: str) -> Result:
        """Say whether a teammate is alive, dead, hung or unknown, and why."""
        names.acting_as(team_name)
        member = roster.teammate(team_name, agent_name)
        status, detail = health.check(team_name, agent_name)
        place = member.get("tmuxPaneId") or str(member.get("processId") or "")
        return {"agentName": agent_name, "paneId": place, "status": status, "detail": detail}

    def check_all_agents_health(self, team_name: str) -> list[Result]:
        """check_agent_health for every teammate."""
        members = roster.teammates(self.read_config(team_name))
        with ThreadPoolExecutor(16) as pool:
            return list(pool.map(lambda each: self.check_agent_health(team_name, each["name"]), members))


@contextlib.contextmanager
def _errors_for_the_model() -> Iterator[None]:
    try:
        yield
    except (TrayError, OSError) as error:
        raise ToolError(explain(error)) from None


def _as_tool(method: Callable[..., Any]) -> Callable[..., Any]:
    async def waiting(**arguments: Any) -> Any:
        with _errors_for_the_model():
            return await method(**arguments)

    def plain(**arguments: Any) -> Any:
        with _errors_for_the_model():
            return method(**arguments)

    return functools.wraps(method)(waiting if inspect.iscoroutinefunction(method) else plain)


def serve() -> None:
    server = MCPServer(definition.MCP_NAME, version=__version__, log_level="WARNING")
    for name, method in inspect.getmembers(TeamTools(), inspect.ismethod):
        if not name.startswith("_"):
            server.tool(description=inspect.getdoc(method))(_as_tool(method))
    if me := names.own_identity():
        start_thread("idle sleep", lambda: idle_sleep.watch(me))
    server.run()
