"""Reviewing a long permission request whole, or answering a question."""

import tkinter as tk
from collections.abc import Callable
from tkinter import ttk
from typing import Any

import msgspec

from ...core.base.text import clip, count, one_line
from ...core.state.model import Question, Request
from .dialog import GAP, Dialog


class RequestDialog(Dialog):
    """Its result is a decision, or a list of answers for each question."""

    def __init__(self, name: str, request: dict[str, Any], always: str) -> None:
        asked = msgspec.convert(request, Request)
        super().__init__(f"{name} {'has a question' if asked.questions else 'needs a permission'}")
        actions = {"Later": lambda: self.finish(None), "Reject": lambda: self.finish("reject")}
        if asked.questions:
            self._readers = [self._ask(question) for question in asked.questions]
            self.buttons({**actions, "Answer": self._answer}, default="Answer")
            return
        # The count gives away a command whose end has been pushed out of sight.
        size = f"{count(asked.text.count(chr(10)) + 1, 'line')}, {count(len(asked.text), 'character')}"
        self.label(f"{name} wants to run this command ({size}):" if asked.is_command else f"{name} asks for:")
        self.text_box(14, "\n\n".join(filter(None, (asked.text, asked.preview))))
        if always:
            self.label("Always allow would cover, from now on:")
            self.text_box(2, always)
            actions["Always allow"] = lambda: self.finish("always")
        self.buttons({**actions, "Allow once": lambda: self.finish("once")})

    def _ask(self, question: Question) -> Callable[[], list[str]]:
        self.label(question.text)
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
        answers = [read() for read in self._readers]
        if all(answers):
            self.finish(answers)
        else:
            self.say("Answer every question first.", is_error=True)
