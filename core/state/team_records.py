"""What a team's files hold, in the shapes of the OpenCode Teams MCP server.

They are dictionaries, so that keys which another program has added stay in them. A key that we
only pass on is Any, so that no file is refused over it.
"""

from typing import Any, Literal, NotRequired, TypedDict

TaskStatus = Literal["pending", "in_progress", "completed", "deleted"]


class Task(TypedDict):
    id: str
    subject: str
    description: Any
    activeForm: NotRequired[Any]
    status: TaskStatus
    owner: NotRequired[str | None]
    blocks: list[str]
    blockedBy: list[str]
    metadata: NotRequired[dict[str, Any] | None]


class RosterEntry(TypedDict):
    name: str
    agentId: NotRequired[Any]
    agentType: NotRequired[Any]
    model: NotRequired[Any]
    joinedAt: NotRequired[Any]
    tmuxPaneId: NotRequired[Any]
    cwd: NotRequired[Any]
    subscriptions: NotRequired[Any]
    # The lead has none of the rest.
    prompt: NotRequired[Any]
    color: NotRequired[Any]
    planModeRequired: NotRequired[Any]
    backendType: NotRequired[Any]
    processId: NotRequired[Any]
    isActive: NotRequired[Any]


class TeamConfig(TypedDict):
    name: NotRequired[Any]
    description: NotRequired[Any]
    createdAt: NotRequired[Any]
    leadAgentId: NotRequired[Any]
    leadSessionId: NotRequired[Any]
    projectDir: NotRequired[Any]
    members: list[RosterEntry]


# "from" is a keyword.
_Sender = TypedDict("_Sender", {"from": NotRequired[Any]})


class Message(_Sender):
    text: str
    timestamp: NotRequired[Any]
    read: NotRequired[bool]
    summary: NotRequired[Any]
    color: NotRequired[Any]
