"""The second engine in late 1.x, which runs the sessions that are prompted through /api.

It is an early form of 2.x's. The first engine's lists leave its sessions out, and no event ends its turns.
"""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...state import observations as seen
from ...state.model import Decision, Request, SessionInfo
from ..api import Frame, LastMessage
from ..v2.api import V2, session_path
from ..v2.events import Permission
from ..v2.messages import Error, Message, progress_in
from . import events

EVENTS = ("session.next.", "permission.v2.", "question.v2.")


class _About(Struct):
    sessionID: str = ""
    error: Error | None = None


def translate(kind: str, raw: msgspec.Raw, directory: str | None) -> Frame:
    frame = _change_of_state(kind, raw, directory)
    return replace(frame, changes=[*frame.changes, *progress_in(kind.removeprefix("session.next."), raw)])


def _change_of_state(kind: str, raw: msgspec.Raw, directory: str | None) -> Frame:
    about = msgspec.json.decode(raw, type=_About)
    session = about.sessionID
    match kind:
        case "session.next.prompted" | "session.next.step.started":
            return Frame([seen.Described(session, SessionInfo(directory=directory)), seen.TurnStarted(session)])
        case "permission.v2.asked":
            return Frame([_asked(msgspec.json.decode(raw, type=Permission).ours())])
        case "question.v2.asked":
            return Frame([_asked(msgspec.json.decode(raw, type=events.Ask).ours())])
        case "permission.v2.replied" | "question.v2.replied" | "question.v2.rejected":
            return Frame(events.changes_in(kind.replace(".v2", ""), raw, None), is_doubtful=True)
        case "session.next.retried":
            return Frame([seen.Retrying(session, about.error.message if about.error else "")])
        case "session.next.step.ended" | "session.next.step.failed" | "session.next.tool.failed":
            return Frame(is_doubtful=True)
    return Frame([seen.Output(session)] if kind.endswith((".delta", ".called")) else ())


def _asked(request: Request) -> seen.Asked:
    return seen.Asked(request.session, replace(request, through_the_new_api=True))


class NewEngine(V2):
    def catch_up(self, directories: Iterable[str]) -> list[seen.SessionChange]:
        changes: list[seen.SessionChange] = []
        for session in self._active():
            permissions = self._data(list[Permission], session_path(session, "permission"))
            questions = self._data(list[events.Ask], session_path(session, "question"))
            requests = [each.ours() for each in permissions] + [each.ours() for each in questions]
            changes += [seen.TurnStarted(session), *map(_asked, requests)]
        return changes

    def _as_last(self, message: Message) -> LastMessage:
        failure = message.error.message if message.error and "interrupted" not in message.error.message else None
        has_finished = message.finish not in (None, "tool-calls") and not message.error
        return replace(super()._as_last(message), finished_its_turn=has_finished, failure=failure)

    def reply(self, request: Request, directory: str | None, decision: Decision, reason: str = "") -> None:
        if request.questions:
            self._post(session_path(request.session, "question", request.id, "reject"), {})
        else:
            body = {"reply": decision, **({"message": reason} if reason else {})}
            self._post(session_path(request.session, "permission", request.id, "reply"), body)

    def follow_up(self, session: str, directory: str | None, text: str) -> None:
        self._post(session_path(session, "prompt"), {"prompt": {"text": text}})

    def answer(self, request: Request, directory: str | None, answers: Sequence[Sequence[str]]) -> None:
        self._post(session_path(request.session, "question", request.id, "reply"), {"answers": answers})
