"""Reviewing a long permission request whole, or answering a question."""

import tkinter as tk
from collections.abc import Callable
from tkinter import ttk

from ...core.base.text import clip, count, one_line, printable
from ...core.service import commands
from ...core.service.dialogs import Closed, RequestForm
from ...core.state.model import Decision, Question
from .dialog import GAP, Dialog


class RequestDialog(Dialog):
    def __init__(self, form: RequestForm) -> None:
        name, asked, always = form.name, form.request, form.always_covers
        self._request_id, self._questions = asked.id, asked.questions
        super().__init__(f"{name} {'has a question' if asked.questions else 'needs a permission'}")
        actions: dict[str, Callable[[], object]] = {"Later": self.close, "Reject": lambda: self._decide("reject")}
        if asked.questions:
            self._readers = [self._ask(question) for question in asked.questions]
            self.buttons({**actions, "Answer": self._answer}, default="Answer")
            return
        # The count gives away a command whose end has been pushed out of sight.
        whole = asked.diff or asked.action or asked.text
        lines = whole.split("\n")
        size = f"{count(len(lines), 'line')}, {count(len(whole), 'character')}"
        what = (
            "run this command" if asked.is_command else "make this change" if asked.diff else f"call {asked.tool} with"
        )
        self.label(f"{name} wants to {what} ({size}):")
        self.text_box(14, whole)
        if asked.text != whole:
            self.label(f"It asks for: {asked.text}")
        if always:
            self.label("Always allow would cover:")
            self.text_box(2, always)
            actions["Always allow"] = lambda: self._decide("always")
        self.buttons({**actions, "Allow once": lambda: self._decide("once")})

    def _decide(self, decision: Decision) -> None:
        self.finish(Closed(reply=commands.Decide(self._request_id, decision)))

    def _ask(self, question: Question) -> Callable[[], list[str]]:
        self.label(question.text + " (optional)" * question.is_optional)
        single, typed = tk.IntVar(value=-1), tk.StringVar()
        labels = list(question.options)
        ticks = [tk.BooleanVar() for _ in labels]
        for number, label in enumerate(labels):
            text = clip(one_line(label), 80)
            if question.multiple:
                ttk.Checkbutton(self.body, text=text, variable=ticks[number]).pack(anchor="w", padx=GAP)
            else:
                choice = ttk.Radiobutton(
                    self.body, text=text, variable=single, value=number, command=lambda: typed.set("")
                )
                choice.pack(anchor="w", padx=GAP)
            if label in question.descriptions:
                about = printable(clip(question.descriptions[label], 2000))
                ttk.Label(self.body, text=about, wraplength=480).pack(anchor="w", padx=4 * GAP)
        if question.free_text:
            if labels:
                self.label("Or in your own words:")
            entry = ttk.Entry(self.body, textvariable=typed, width=60)
            entry.pack(fill="x")
            entry.bind("<Return>", lambda _: self._answer())
            typed.trace_add("write", lambda *_: single.set(-1) if typed.get() else None)
            if self.root.focus_lastfor() is self.root:
                entry.focus_set()

        def read() -> list[str]:
            chosen = [label for number, label in enumerate(labels) if ticks[number].get() or single.get() == number]
            return [*chosen, *filter(str.strip, [typed.get()])]

        return read

    def _answer(self) -> None:
        answers = tuple(tuple(read()) for read in self._readers)
        if all(answer or question.is_optional for answer, question in zip(answers, self._questions, strict=True)):
            self.finish(Closed(reply=commands.Answer(self._request_id, answers)))
        else:
            self.say("Answer every question first.", is_error=True)
