"""The steps. One that cannot be taken now returns False."""

import itertools
import json
import os
import random
import signal
from collections import Counter

from opencode_tray.core.base import paths
from opencode_tray.core.service import client, commands
from tests.support.model import ask, delegate, run, together
from tests.support.waiting import wait_for
from tests.support.walk.truth import Truth

_COMMON = {
    "prompt": 5,
    "follow_up": 3,
    "queue_a_prompt": 1,
    "model_replies": 18,
    "answer": 10,
    "end_a_command": 4,
    "abort": 1,
}
_RARE = ("suspend", "kill", "restart_the_tray", "restart_the_tray", "rotate_the_log", "rotate_the_log", "dismiss")
_REPLIES = {
    "text": 30,
    "command": 18,
    "long": 8,
    "two": 8,
    "question": 8,
    "subagent": 8,
    "two subagents": 4,
    "400": 4,
    "429": 1,
    "413": 1,
}
_AT_ONCE, _TURNS_OF_A_SESSION = 3, 4
_WAITS_FOR_ITS_FILE = 'touch "$1.runs"; until [ -e "$1.go" ]; do sleep 0.1; done; rm "$1.runs" "$1.go"'


class Walk:
    def __init__(self, subject, model, start_tray, seed):
        self.subject, self.model, self._start_tray, self.random = subject, model, start_tray, random.Random(seed)
        self.truth, self.taken, self.story = Truth(subject, model), Counter(), []
        self._turns, self._numbers, self._log_is_cut = Counter(), itertools.count(), False
        (subject.home.project() / "wait.sh").write_text(_WAITS_FOR_ITS_FILE)
        subject.start()
        self.tray = start_tray()
        self._await_sight()

    def go(self, steps):
        """The first deck has each rare step, so that a short walk takes them all."""
        for size in itertools.chain([1], itertools.repeat(8)):
            deck = [*Counter(_COMMON).elements()] * size + list(_RARE)
            self.random.shuffle(deck)
            for name in deck:
                self.story.append(name)
                if getattr(self, name)() is False:
                    self.story.pop()
                    continue
                self.taken[name] += 1
                self.truth.await_agreement(self.tray, self._told)
                if self.taken.total() == steps:
                    return

    def _told(self):
        return f"step {self.taken.total()}: {self.story[-25:]}"

    def _note(self, *details):
        self.story[-1] += f"({', '.join(str(each)[-12:] for each in details)})"

    def _pick(self, choices):
        """Ids differ from run to run, but sort by their age."""
        return self.random.choice(sorted(choices)) if choices else None

    def _await_sight(self):
        self.tray.until(lambda: self.tray.instance(pid=self.subject.pid)["sight"] != "pending")

    def _begin_a_turn(self, session):
        self._turns[session] += 1
        self._note(self.subject.server.prompt("Go on", session))
        wait_for(lambda: session in self.truth.calls, "the model to be called")

    def prompt(self):
        return len(self.truth.in_a_turn) < _AT_ONCE and self._begin_a_turn(self.subject.server.new_session())

    def follow_up(self):
        idle = [each for each, turns in self._turns.items() if turns < _TURNS_OF_A_SESSION][-8:]
        session = self._pick(set(idle) - self.truth.in_a_turn)
        return bool(session) and len(self.truth.in_a_turn) < _AT_ONCE and self._begin_a_turn(session)

    def queue_a_prompt(self):
        if not (session := self._pick(self.truth.in_a_turn & self.truth.busy)):
            return False
        self._note(self.subject.server.prompt(text := f"Also do {next(self._numbers)}.", session))
        if self.subject.is_first:  # it is stored after the call has returned
            wait_for(lambda: text in self.subject.server.http.get(f"/session/{session}/message?limit=3").text)

    def _command(self, session, is_long=False):
        name = f"job{next(self._numbers)}"
        if is_long:
            self.truth.commands[name] = session
        return run(f"sh wait.sh {name}" if is_long else f"touch {name}")

    def model_replies(self):
        if not (session := self._pick(list(self.truth.calls))):
            return False
        (kind,) = self.random.choices(list(_REPLIES), list(_REPLIES.values()))
        if self.subject.parent_of(session) and kind in ("question", "subagent", "two subagents"):
            kind = "text"  # a subagent has neither tool
        self._note(session, kind)
        self.model.gate("413").clear()
        scripts = {
            "text": lambda: "",
            "command": lambda: self._command(session),
            "long": lambda: self._command(session, is_long=True),
            "two": lambda: together(self._command(session, is_long=True), self._command(session)),
            "question": ask,
            "subagent": lambda: delegate("Help"),
            "two subagents": lambda: together(delegate("Help"), delegate("Help too")),
        }
        self.truth.calls.pop(session).put(scripts[kind]() if kind in scripts else f"<<fail {kind}>>")

    def answer(self):
        by_id = {each.id: each for each in self.truth.waiting}
        if not (request := by_id.get(self._pick(by_id))):
            return False
        is_allowed, by_the_tray = self.random.random() < 0.8, self.random.random() < 0.5 and not self.subject.is_plain
        self._note(request.id, "allowed" if is_allowed else "rejected", "tray" if by_the_tray else "OpenCode")
        if not by_the_tray:
            self.subject.answer(request, is_allowed)
        elif is_allowed and request.is_question:
            client.send(commands.Answer(request.id, (("Red",),)))
        else:
            client.send(commands.Decide(request.id, "once" if is_allowed else "reject"))

    def end_a_command(self):
        return bool(name := self._pick(self.truth.running_commands())) and self.truth.end_command(name)

    def abort(self):
        if not (session := self._pick(self.truth.in_a_turn & self.truth.busy)):
            return False
        self._note(session)
        self.subject.abort(session)

    def dismiss(self):
        client.send(commands.Dismiss())
        self.truth.failed.clear()

    def suspend(self):
        if not self.subject.is_plain:
            os.kill(self.subject.pid, signal.SIGSTOP)
            self.tray.status()
            os.kill(self.subject.pid, signal.SIGCONT)
            return
        os.kill(self.subject.pid, signal.SIGSTOP)
        self.tray.instance(health="suspended")
        assert self.tray.status()["state"] == ("attention" if self.truth.in_a_turn | self.truth.failed else "healthy")
        os.kill(self.subject.pid, signal.SIGCONT)
        self.tray.instance(health="no_api")

    def _stop_the_tray(self):
        if self.random.random() < 0.5:
            self._note("quit")
            self.tray.quit()
            return
        self._note("killed")
        record, known = paths.state_dir() / "watch.json", {*self.truth.in_a_turn, *self.truth.failed}
        wait_for(lambda: sessions_in(record) == known, "the tray to have written what it knows")
        self.tray.process.kill()
        self.tray.process.wait()

    def _start_the_tray(self):
        self.tray, self.truth.read_up_to = self._start_tray(), 0

    def restart_the_tray(self):
        self._stop_the_tray()
        self._start_the_tray()
        self._await_sight()
        # It may then say that it cannot see, but nothing that is untrue.
        if (
            self._log_is_cut
            and self.subject.is_plain
            and not self.truth.await_agreement(self.tray, self._told, or_blindness=True)
        ):
            self._note("blind")
            for session in self.truth.in_a_turn:
                self.subject.abort(session)

    def kill(self):
        is_watched = self.random.random() < 0.6
        if not is_watched:
            self._stop_the_tray()
        os.kill(self.subject.pid, signal.SIGKILL)
        if not is_watched:
            wait_for(lambda: not self.subject.server.is_ready())
            self._start_the_tray()
        event = "OpenCodeKilled" if is_watched else "OpenCodeStopped"
        assert self.tray.event(event, pid=self.subject.pid)["reason"] == ("Signal" if is_watched else "Unknown")
        status = self.tray.status()
        assert {each["id"] for each in status["interrupted"]} == self.truth.in_a_turn, (self.story[-25:], status)
        assert status["state"] == "down" or not is_watched
        self.truth.forget_the_turns()
        self.subject.start()
        self._log_is_cut = False
        self._await_sight()
        self.dismiss()

    def rotate_the_log(self):
        if self.random.random() < 0.5:
            self._note("renamed")
            self.subject.log = self.subject.log.rename(self.subject.log.with_name(f"old-{next(self._numbers)}.log"))
        else:
            self._note("truncated")
            os.truncate(self.subject.log, 0)
            self._log_is_cut = True


def sessions_in(record):
    instances = json.loads(record.read_bytes())["running"] if record.exists() else []
    return {session["id"] for each in instances for session in each["sessions"] if session["activity"] != "idle"}
