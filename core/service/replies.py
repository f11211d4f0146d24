"""Answering a permission request or a question."""

from collections.abc import Callable, Sequence

import psutil

from ..base.errors import BadInput, TrayError
from ..base.text import count
from ..opencode.api import Api, Decision
from ..opencode.command_line import is_cli_name
from ..opencode.http import Refused
from ..state import observations as seen
from ..state.model import Question, Request
from ..state.views import find_request
from ..system.process import ancestry, environment_of
from ..watch.engine import Engine
from ..watch.monitor import Monitor

ALREADY_ANSWERED = "That request is no longer waiting: it was answered elsewhere, or its turn has ended."
_DONE = {"once": "Allowed once.", "always": "Allowed from now on.", "reject": "Rejected."}


def refuse_agents(caller: int | None, instance_pids: Sequence[int | None]) -> None:
    """A guard, not a sandbox: a program that runs as the user can always get round it."""
    try:
        family = ancestry(caller) if caller else []
        below_opencode = any(each.pid in instance_pids or is_cli_name(each.name()) for each in family)
    except psutil.Error:
        family, below_opencode = [], False
    # A tool that has detached itself from its parents still carries what OpenCode gave it.
    if (
        not caller
        or not family
        or below_opencode
        or {"OPENCODE_PID", "OPENCODE_SESSION_ID"} & set(environment_of(caller))
    ):
        raise TrayError("An agent may not answer a request. Run this in a terminal of your own, or use the menu.")


def chosen_values(question: Question, typed: Sequence[str]) -> list[str]:
    by_label = {label.casefold(): value for label, value in question.options.items()}
    values = []
    for text in filter(str.strip, typed):
        value = question.options.get(text) or by_label.get(text.strip().casefold())
        if value is None and not question.free_text:
            raise BadInput(f"{text[:80]!r} is not one of the options. Use {', '.join(question.options)}.")
        values.append(text if value is None else value)
    if not values or (len(values) > 1 and not question.multiple):
        raise BadInput(f"{question.text[:80]!r} takes one answer. Put several words in quotes.")
    return values


class Replies:
    def __init__(self, engine: Engine, monitor: Monitor) -> None:
        self._engine, self._monitor = engine, monitor

    def decide(self, request_id: str, decision: Decision) -> str:
        def send(api: Api, request: Request, directory: str | None) -> str:
            if request.questions and decision != "reject":
                raise BadInput(f"{request.id} is a question. Use `opencode-tray answer`, or reject it.")
            api.reply(request, directory, decision)
            return _DONE[decision]

        return self._reply(request_id, send)

    def answer(self, request_id: str, answers: Sequence[Sequence[str]]) -> str:
        def send(api: Api, request: Request, directory: str | None) -> str:
            if not request.questions:
                raise BadInput(f"{request.id} asks for a permission. Use `opencode-tray approve` or `reject`.")
            given = [[text for each in answers for text in each]] if len(request.questions) == 1 else answers
            if len(given) != len(request.questions):
                raise BadInput(
                    f"{request.id} has {count(len(request.questions), 'question')}. Give an answer for each."
                )
            api.answer(request, directory, list(map(chosen_values, request.questions, given)))
            return "Answered."

        return self._reply(request_id, send)

    def _reply(self, request_id: str, send: Callable[[Api, Request, str | None], str]) -> str:
        found = find_request(self._engine.settled(), request_id)
        if not found:
            if request_id.startswith(("per_", "que_", "frm_")):
                return ALREADY_ANSWERED
            raise BadInput(f"{request_id[:80]!r} is not a request's id. `opencode-tray status` lists those that wait.")
        instance, _, request = found
        dossier = self._monitor.dossier(instance.key)
        if not request.answerable or not dossier or not dossier.api:
            raise TrayError(
                f"Only its terminal can answer that: `opencode-tray focus {instance.pid}`. "
                "`opencode-tray plugin install` lets the tray answer for new terminals."
            )
        try:
            outcome = send(dossier.api, request, instance.sessions[request.session].info.directory)
        except Refused as refusal:
            if refusal.status not in (404, 409):
                raise
            outcome = ALREADY_ANSWERED
        self._engine.post(seen.SessionsChanged(instance.key, (seen.Answered(request.session, request.id),)))
        return outcome
