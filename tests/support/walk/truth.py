"""What the tray must say, once OpenCode has come to rest."""

import json
import queue
from collections import Counter

from tests.support.waiting import wait_for

_COLOURS = {"waiting": "attention", "failed": "attention", "working": "working"}  # the worst first
_CLASSES = {"needs_permission": "waiting", "needs_answer": "waiting", "retrying": "working", "stalled": "working"}


class Truth:
    def __init__(self, subject, model):
        self.subject = subject
        self.calls = {}  # to the model, by session. Each waits until the walk decides its reply.
        self.commands = {}  # the session of each that runs until its file appears
        self.busy, self.waiting = set(), []
        self.in_a_turn, self.failed, self.finishes = set(), set(), Counter()
        self.read_up_to, self.announced = 0, Counter()
        self._outcomes = {}
        model.brain = self._hold

    def _hold(self, turn):
        reply = self.calls[turn.session] = queue.SimpleQueue()
        return reply.get()

    def forget_the_turns(self):
        for session in list(self.calls):
            self.calls.pop(session).put("")
        for name in list(self.commands):
            self.end_command(name)
        self.busy, self.waiting, self.in_a_turn = set(), [], set()

    def end_command(self, name):
        del self.commands[name]
        (self.subject.home.project() / f"{name}.go").touch()

    def running_commands(self):
        return [name for name in self.commands if (self.subject.home.project() / f"{name}.runs").exists()]

    def _is_at_rest(self):
        """Every busy session waits for the walk, or for a subagent that does."""
        subject, called = self.subject, dict(self.calls)
        self.busy = subject.busy()
        self.waiting = subject.waiting(self.busy)
        for session in called.keys() - self.busy:
            if self.calls[session] is called[session]:
                self.calls.pop(session).put("")
        for name in [name for name, session in self.commands.items() if session not in self.busy]:
            self.end_command(name)
        held = {*called, *(each.session for each in self.waiting), *map(self.commands.get, self.running_commands())}
        return self.busy <= held | set(map(subject.parent_of, self.busy))

    def _mark(self, request, command):
        """A plain terminal's ids are only in its log. Every command is unlike any other."""
        return command if self.subject.is_plain else (request, command)

    def _expected(self):
        roots = set(map(self.subject.root_of, self.busy))
        self._outcomes = {root: self.subject.outcome(root) for root in self.in_a_turn - roots}
        failed = (self.failed | {root for root, outcome in self._outcomes.items() if outcome == "failed"}) - roots
        sessions = {**dict.fromkeys(failed, ("failed", set())), **dict.fromkeys(roots, ("working", set()))}
        for each in self.waiting:
            root = self.subject.root_of(each.session)
            sessions[root] = "waiting", {*sessions[root][1], self._mark(each.id, each.command)}
        states = {state for state, _ in sessions.values()}
        colour = next((colour for state, colour in _COLOURS.items() if state in states), "healthy")
        return (
            colour,
            sessions,
            self.finishes + Counter(root for root, end in self._outcomes.items() if end == "finished"),
        )

    def _said_by(self, tray):
        status, printed = tray.status(), tray.process.output.read_bytes()[self.read_up_to :]
        whole = printed[: printed.rfind(b"\n") + 1]
        self.read_up_to += len(whole)
        events = [json.loads(line) for line in whole.splitlines() if line.startswith(b"{")]
        self.announced.update(each["session"] for each in events if each["event"] == "SessionFinished")
        shown = [session for each in status["instances"] for session in each["sessions"] if session["state"] != "idle"]
        sessions = {
            each["id"]: (
                _CLASSES.get(each["state"], each["state"]),
                {self._mark(request["id"], request["action"]) for request in each["requests"]},
            )
            for each in shown
        }
        colour = status["state"]
        # OpenCode's lists do not show that a held call is a retry, or how long it has been held.
        if colour == "attention" and all(state == "working" for state, _ in sessions.values()):
            colour = "working" if any(each["state"] in ("retrying", "stalled") for each in shown) else colour
        return colour, sessions, self.announced.copy()

    def await_agreement(self, tray, story, or_blindness=False):
        seen = {}

        def agree():
            seen["at rest"] = self._is_at_rest()
            if not seen["at rest"]:
                return False
            seen["OpenCode"], seen["tray"] = self._expected(), self._said_by(tray)
            before = self.busy, self.waiting
            return seen["OpenCode"] == seen["tray"] and self._is_at_rest() and before == (self.busy, self.waiting)

        def difference():
            theirs, ours = (seen.get(who, (None, {}, Counter())) for who in ("OpenCode", "tray"))
            return (
                f"agreement after {story()}\nat rest: {seen['at rest']}, busy: {self.busy}, held: {list(self.calls)}"
                f"\nOpenCode: {theirs[:2]}\ntray:     {ours[:2]}"
                f"\nfinishes missed: {theirs[2] - ours[2]}, made up: {ours[2] - theirs[2]}{tray.diagnosis()}"
            )

        def is_blind():
            return or_blindness and "Cannot see everything" in tray.status()["summary"]

        if wait_for(lambda: "agreed" if agree() else is_blind(), difference, interval=0.03) != "agreed":
            return False
        _, sessions, self.finishes = seen["OpenCode"]
        self.failed = {root for root, (state, _) in sessions.items() if state == "failed"}
        self.in_a_turn = sessions.keys() - self.failed
        return True
