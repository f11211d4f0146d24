"""Subagents folded into their root session: what the user thinks of as one session."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from .instances import Confinement
from .sessions import Request, Session, SessionInfo
from .work import ToolCall, Work
from .worth_a_look import RiskyCall

SessionState = Literal[
    "needs_permission", "needs_answer", "retrying", "stalled", "working", "failed", "interrupted", "idle"
]
UNTITLED = "New session"
_URGENCY = ("retrying", "stalled", "working")  # the most urgent first


class SessionTree(Struct, frozen=True):
    id: str
    info: SessionInfo
    state: SessionState
    trouble: str = ""
    requests: tuple[Request, ...] = ()
    family: Sequence[Session] = ()  # the root and all its subagents
    since: float = 0.0
    work: Work = Work()  # the root session's work, without its subagents'
    retry_at: float = 0.0
    ran_confined: Confinement | None = None  # the sandbox it ran in, if resuming it here would escape that

    @property
    def call(self) -> ToolCall | None:
        """The tool call that runs now. A subagent's call is preferred to the call that started the subagent."""
        running = [(bool(each.info.parent), each.work.calls[-1]) for each in self.family if each.work.calls]
        return max(running, key=lambda pair: pair[0])[1] if running else None

    @property
    def files_changed(self) -> int:
        """The number of files changed in the latest turn."""
        works = [each.work for each in self.family if each.work.began >= self.work.began]
        return len({file for work in works for file in (*work.snapshot_files, *work.edited_files)})

    @property
    def risky(self) -> tuple[RiskyCall, ...]:
        """The risky calls of the latest turn and its subagents, after any earlier ones that the user has not seen."""
        return tuple(call for each in self.family if each.work.began >= self.work.began for call in each.work.risky)

    @property
    def loop(self) -> str:
        """The tool call that the session or a subagent keeps repeating, or ""."""
        return next((each.work.loop for each in self.family if each.work.loop), "")

    @property
    def has_undismissed_loop(self) -> bool:
        return any(each.work.loop and not each.work.is_loop_dismissed for each in self.family)

    @property
    def is_active(self) -> bool:
        return self.state not in ("failed", "interrupted", "idle")

    @property
    def is_only_a_request(self) -> bool:
        return any(request.stands_alone for request in self.requests)

    @property
    def title(self) -> str:
        title = self.info.title or ""
        return UNTITLED if not title or title.startswith("New session - ") else title


def root_of(sessions: Mapping[str, Session], session_id: str) -> str:
    # Bounded, so that a loop of parents in bad data cannot hang the engine.
    for _ in range(len(sessions)):
        parent = sessions[session_id].info.parent if session_id in sessions else None
        if parent is None or parent not in sessions:
            break
        session_id = parent
    return session_id


def families(sessions: Mapping[str, Session]) -> dict[str, list[Session]]:
    grouped: dict[str, list[Session]] = {}
    for session in sessions.values():
        root = root_of(sessions, session.id) if session.info.parent else session.id
        grouped.setdefault(root, []).append(session)
    return grouped


def build_trees(sessions: Mapping[str, Session]) -> list[SessionTree]:
    return [build_tree(sessions[root], family) for root, family in families(sessions).items()]


def build_tree(root: Session, family: Sequence[Session]) -> SessionTree:
    info = root.info
    if len(family) == 1 and family[0] is root and not root.requests:  # a shortcut for the usual case
        return SessionTree(root.id, info, root.activity, root.trouble, (), family, root.since, root.work, root.retry_at)
    if len(family) > 1:
        cost = sum(session.info.cost or 0 for session in family)
        info = replace(info, cost=cost, tokens=sum(session.info.tokens or 0 for session in family))
    if requests := tuple(request for session in family for request in session.requests):
        only_questions = all(request.questions for request in requests)
        state: SessionState = "needs_answer" if only_questions else "needs_permission"
        return SessionTree(root.id, info, state, "", requests, family, root.since, root.work)
    active = [session for session in family if session.is_active]
    # A subagent's failure is its parent's to deal with, so only the root can fail the tree.
    shown = min(active, key=lambda session: _URGENCY.index(session.activity), default=root)
    return SessionTree(root.id, info, shown.activity, shown.trouble, (), family, root.since, root.work, shown.retry_at)
