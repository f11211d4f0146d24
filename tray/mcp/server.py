"""The teams MCP server. Its tools keep the names, arguments and results of the OpenCode Teams MCP server."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from ...core import __version__
from ...core.base.errors import TrayError, explain
from ...core.service import client, team_commands
from ...core.state.team_orders import MCP_NAME
from . import member_tools, message_tools, task_tools
from .session_tools import SessionTools


@contextlib.contextmanager
def _errors_for_the_model() -> Iterator[None]:
    try:
        yield
    except (TrayError, OSError) as error:
        raise ToolError(explain(error)) from None


def _as_tool(tool: Callable[..., Any]) -> Callable[..., Any]:
    async def waiting(**arguments: Any) -> Any:
        with _errors_for_the_model():
            return await tool(**arguments)

    def plain(**arguments: Any) -> Any:
        with _errors_for_the_model():
            return tool(**arguments)

    return functools.wraps(tool)(waiting if inspect.iscoroutinefunction(tool) else plain)


def serve() -> None:
    session = SessionTools(me=client.send(team_commands.LookAfterMyTeammate()))
    tools: list[Callable[..., Any]] = [
        session.server_status,
        session.list_available_models,
        session.team_create,
        session.team_delete,
        session.spawn_teammate,
        member_tools.list_agent_templates,
        member_tools.read_config,
        member_tools.check_agent_health,
        member_tools.check_all_agents_health,
        member_tools.force_kill_teammate,
        member_tools.process_shutdown_approved,
        message_tools.send_message,
        message_tools.read_inbox,
        message_tools.poll_inbox,
        task_tools.task_create,
        task_tools.task_update,
        task_tools.task_list,
        task_tools.task_get,
    ]
    server = MCPServer(MCP_NAME, version=__version__, log_level="WARNING")
    for tool in sorted(tools, key=lambda tool: tool.__name__):
        server.tool(description=inspect.getdoc(tool))(_as_tool(tool))  # the docstring is what the model reads
    server.run()
