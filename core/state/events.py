"""Making events, and putting them into words."""

from datetime import UTC, datetime
from typing import Any

from ..base.text import folder_name, one_line
from .model import Event, Instance

KIND_NAMES = {
    "serve": "server",
    "tui": "terminal",
    "run": "run",
    "web": "web server",
    "acp": "editor agent",
    "desktop": "Desktop",
    "remote": "remote server",
}
_HEADLINES = {
    "OpenCodeStarted": "started",
    "OpenCodeStopped": "stopped",
    "OpenCodeCrashed": "crashed",
    "OpenCodeKilled": "was killed",
    "OpenCodeRestarted": "was restarted",
    "RecoveryGaveUp": "could not be recovered",
    "HealthCheckFailed": "is not answering",
    "HealthRecovered": "answers again",
    "MemoryHigh": "uses a lot of memory",
    "PermissionAsked": "needs a permission",
    "QuestionAsked": "has a question",
    "SessionFinished": "finished",
    "SessionFailed": "failed",
    "SessionRetrying": "is retrying",
    "SessionStalled": "has stalled",
    "SessionInterrupted": "was interrupted",
    "TeammateSpawned": "joined",
    "TeammateEnded": "ended",
}


def make_event(name: str, instance: Instance, now: float, **fields: Any) -> Event:
    if instance.teammate:
        fields.update(team=instance.teammate.team, name=instance.teammate.name)
    if instance.kind == "remote":
        fields.update(url=instance.url)
    directory = fields.pop("directory", None) or instance.directory
    moment = datetime.fromtimestamp(now, UTC).isoformat(timespec="milliseconds")
    return Event(moment, name, instance.pid, instance.kind, directory, **fields)


def moment_of(event: Event) -> float:
    return datetime.fromisoformat(event.time).timestamp()


def _name(kind: str, directory: str | None, url: str | None, teammate: str | None) -> str:
    if teammate or kind == "desktop":
        return teammate or "OpenCode Desktop"
    return one_line(folder_name(directory) if directory else (url or "OpenCode").split("://")[-1])


def name_of(instance: Instance, directory: str | None = None) -> str:
    """What the user calls it: the teammate, the project or the address."""
    teammate = instance.teammate.name if instance.teammate else None
    return _name(instance.kind, directory or instance.directory, instance.url, teammate)


def subject_of(event: Event) -> str:
    return _name(event.kind, event.directory, event.url, event.name)


def verb_of(event: Event) -> str:
    if event.requested or event.forced is False:
        return "was stopped"
    if "failed or was ended" in event.text and event.reason:
        return "failed or was ended"
    return _HEADLINES.get(event.event, event.event)


def describe(instance: Instance) -> str:
    """The start of a sentence about it, such as "The server (PID 42)"."""
    if instance.process is None:
        return f"The server at {instance.url}"
    if instance.teammate:
        return f"Teammate {instance.teammate.name} of {instance.teammate.team} (PID {instance.pid})"
    return f"{'' if instance.kind == 'desktop' else 'The '}{KIND_NAMES[instance.kind]} (PID {instance.pid})"
