"""What a terminal instance's log lines say about its sessions, and which process wrote them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ...state import observations as seen
from ...state.model import Question, Request, Session, SessionInfo
from ...state.reduce_sessions import reduce_sessions
from ..logfile import STARTUP_SECONDS, moment_of
from .events import permission_text

_ASKS_KEPT = 200


@dataclass
class Ask:
    """Its line names no session, so its request has only a guess: the session that spoke last."""

    request: Request
    patterns: Sequence[str]
    time: float


@dataclass
class Run:
    """The lines that share one `run=`."""

    began: float | None = None  # known only if its first line was "creating instance"
    directory: str | None = None
    is_over: bool = False
    has_gaps: bool = False  # some of its lines may have been lost
    sessions: Mapping[str, Session] = field(default_factory=dict)
    current: str = ""
    asks: dict[str, Ask] = field(default_factory=dict)  # that may still wait; checked_runs.py finds out
    stepped_at: dict[str, float] = field(default_factory=dict)  # for each session in a turn

    def read(self, fields: Mapping[str, str], is_first: bool) -> list[seen.SessionChange]:
        self.has_gaps |= is_first and fields.get("message") != "creating instance"
        if fields.get("message") == "creating instance":
            self.is_over = False
            if is_first:
                self.began, self.directory = moment_of(fields), fields.get("directory")
        elif fields.get("message") == "disposing all instances":
            self.is_over = True
        return self.apply(list(self._changes(fields)))

    def apply(self, changes: list[seen.SessionChange]) -> list[seen.SessionChange]:
        if changes:
            self.sessions = reduce_sessions(self.sessions, seen.SessionsChanged("", tuple(changes)))[0]
        return changes

    def _changes(self, fields: Mapping[str, str]) -> Iterator[seen.SessionChange]:
        session = fields.get("session.id", "")
        match fields.get("message"):
            case "created" if fields.get("id", "").startswith("ses"):
                known = {name: value for name, value in fields.items() if value != "undefined"}
                info = SessionInfo(known.get("parentID"), known.get("title"), known.get("directory"))
                yield seen.Described(fields["id"], info)
            case "process" if session and fields.get("level") == "ERROR":
                # The turn may go on, as it does once a full context has been compacted.
                is_abort = fields.get("error") == "Aborted"
                yield (
                    seen.TurnEnded(session, aborted=True)
                    if is_abort
                    else seen.Errored(session, fields.get("error", ""))
                )
            case "loop" if session:
                self.current = session
                active = {
                    key: at
                    for key, at in self.stepped_at.items()
                    if key in self.sessions and self.sessions[key].is_active
                }
                self.stepped_at = {**active, session: moment_of(fields) or 0.0}
                yield from (seen.TurnStarted(session), seen.Output(session))
            case "process" if session:
                self.current = session
            case "exiting loop" | "cancel" if session:
                yield seen.TurnEnded(session, aborted=fields["message"] == "cancel")
            case "asking" if self.current and "id" in fields:
                self.asks[fields["id"]] = _ask(fields, self.current)
                self.asks = dict(list(self.asks.items())[-_ASKS_KEPT:])
            case "replied" | "rejected":
                self.asks.pop(fields.get("requestID", ""), None)

    def ends_of(self, known: Iterable[Session]) -> Iterator[seen.SessionChange]:
        """What has become of the turns and failures that an earlier tray knew."""
        for old in known:
            new = self.sessions.get(old.id)
            if not new or new.is_active:
                continue
            if old.is_active:
                yield from [seen.Errored(new.id, new.trouble)] if new.activity == "failed" else ()
                yield seen.TurnEnded(new.id, new.aborted)
            elif old.activity == "failed" and new.activity == "idle":
                yield seen.Deleted(old.id)

    def summary(self) -> list[seen.SessionChange]:
        """What a newcomer needs to reach the present state."""
        changes: list[seen.SessionChange] = []
        for session in self.sessions.values():
            changes.append(seen.Described(session.id, session.info))
            if session.is_active:
                changes.append(seen.TurnStarted(session.id))
            changes += [seen.Asked(session.id, request) for request in session.requests]
        return changes


def bare_request(request: str, session: str, permission: str | None, patterns: Sequence[str] = ()) -> Request:
    """With no permission, it is a question."""
    if permission is None:
        text = "A question waits in the terminal"
        return Request(request, session, text, questions=(Question("0", text),), answerable=False)
    return Request(request, session, permission_text(permission, patterns), permission, answerable=False)


def _ask(fields: Mapping[str, str], session: str) -> Ask:
    try:
        patterns = [str(pattern) for pattern in json.loads(fields.get("patterns", "[]"))]
    except (ValueError, TypeError, RecursionError):
        patterns = []
    return Ask(
        bare_request(fields["id"], session, fields.get("permission"), patterns), patterns, moment_of(fields) or 0.0
    )


def match_runs(processes: Mapping[str, tuple[str | None, float]], runs: Mapping[str, Run]) -> dict[str, str]:
    """Pairs processes, given as (folder, start time), with runs. Where two fit, neither is paired."""
    candidates = {
        key: {
            name
            for name, run in runs.items()
            if run.began and not run.is_over and run.directory == folder and 0 <= run.began - start <= STARTUP_SECONDS
        }
        for key, (folder, start) in processes.items()
    }
    pairs: dict[str, str] = {}
    while settled := _settled(list(candidates.items())):
        pairs.update(settled)
        candidates = {key: names - set(settled.values()) for key, names in candidates.items() if key not in pairs}
    return pairs


def _settled(candidates: Sequence[tuple[str, set[str]]]) -> dict[str, str]:
    only = [(key, next(iter(names))) for key, names in candidates if len(names) == 1]
    return {key: name for key, name in only if sum(name == other for _, other in only) == 1}
