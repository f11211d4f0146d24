"""The widget for each block of a conversation."""

from collections.abc import Callable
from typing import assert_never

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from ....core.base.text import clip, joined
from ....core.state.model.transcript import Step
from ....core.wording.transcript import step_trouble, step_words, steps_summary
from ..parts.buttons import Button
from ..parts.code import Code
from ..parts.diff import Diff
from ..parts.fold import FoldLine
from ..parts.layout import Part, box, column, row
from ..parts.markdown import Markdown
from ..parts.text import Line, Prose
from ..quoting import with_quotes
from .blocks import Block, Fold, Held, OpenStep, Remark, StepLine, Words, when

_PROMPT_LINES, _PROMPT_LENGTH = 8, 700  # shown until it is unfolded
_INDENT = 18


class BlockWidgets:
    def __init__(
        self, toggle: Callable[[str], object], enter: Callable[[str], object], withdraw: Callable[[str], object]
    ) -> None:
        """Set what a click does: unfold a key, read a subagent's session, or withdraw a held prompt."""
        self._toggle, self._enter, self._withdraw = toggle, enter, withdraw
        self.folder, self.asker = "", "You"

    def build(self, block: Block) -> QWidget:
        match block:
            case Words(said=said) if said.by == "agent":
                return _spaced(_for_reading(Markdown("The agent's reply", said.text)))
            case Words():
                return self._prompt(block)
            case Fold(steps=steps):
                statuses = [each.status for each in steps]
                asides = [
                    (f"{statuses.count(each)} {each}", "down_ink")
                    for each in ("failed", "rejected")
                    if each in statuses
                ]
                asides += _sizes(sum(each.added for each in steps), sum(each.removed for each in steps))
                return self._line(block.key, steps_summary(steps), block.is_open, asides)
            case StepLine(step=step):
                indent = _INDENT * block.is_in_a_fold
                return self._line(block.key, step_words(step), block.is_open, _asides_of(step), indent)
            case OpenStep():
                return self._detail(block)
            case Remark():
                return _spaced(
                    _for_reading(Prose("Remark", block.text, "error" if block.is_an_error else "hint")), 0, 10
                )
            case Held(prompt=prompt):
                withdraw = Button("Take it back", lambda: self._withdraw(prompt.id))
                words = column(Line("You · to be sent after this turn", "caption"), _prompt_text(prompt.text), gap=3)
                if prompt.trouble:
                    words.addWidget(_for_reading(Prose("Remark", with_quotes(prompt.trouble), "error")))
                return _spaced(box(row((words, 1), column(withdraw, None), margin=10), "prompt"))
        assert_never(block)

    def _prompt(self, block: Words) -> QWidget:
        said = block.said
        start = clip("\n".join(said.text.split("\n")[:_PROMPT_LINES]), _PROMPT_LENGTH)
        caption = joined(self.asker if said.by == "user" else "The tray", when(said.time), "queued" * said.is_queued)
        parts: list[Part] = [Line(caption, "caption"), _prompt_text(said.text if block.is_open else start)]
        if start == said.text:
            return _spaced(box(column(*parts, gap=3, margin=10), "prompt"))
        more = self._line(block.key, "Show less" if block.is_open else "Show all of it", block.is_open, [])
        whole = _spaced(box(column(*parts, more, gap=3, margin=10), "prompt"))
        whole.setFocusProxy(more)
        return whole

    def _line(self, key: str, words: str, is_open: bool, asides: list[tuple[str, str]], indent: int = 0) -> QWidget:
        line = FoldLine(lambda: self._toggle(key), indent)
        line.show_line(words, is_open, asides)
        return line

    def _detail(self, block: OpenStep) -> QWidget:
        step, detail, parts = block.step, block.detail, list[Part]()
        if isinstance(detail, str):
            parts.append(_for_reading(Prose("Remark", detail, "hint")))
        else:
            if detail.patch:
                parts.append(diff := Diff("The edit"))
                diff.show_patch(detail.patch, self.folder)
                diff.fit_up_to(24)
            action = f"$ {detail.action}" if step.kind == "run" else detail.action
            has_worked = detail.patch and step.status == "done"  # then the diff says it all
            if text := "" if has_worked else "\n\n".join(filter(None, ("" if detail.patch else action, detail.output))):
                parts.append(code := Code("The step and its output"))
                code.show_text(text)
                code.fit_up_to(18)
            if detail.left_out:
                parts.append(_for_reading(Prose("Remark", detail.left_out, "hint")))
        if subagent := step.subagent:
            parts.insert(0, row(Button("Read the subagent's conversation", lambda: self._enter(subagent)), None))
        inside = column(*parts, gap=6)
        inside.setContentsMargins(_INDENT + 4, 0, 0, 6)
        return box(inside)


def _asides_of(step: Step) -> list[tuple[str, str]]:
    if trouble := step_trouble(step):
        return [(trouble, "down_ink")]
    return _sizes(step.added, step.removed)


def _sizes(added: int, removed: int) -> list[tuple[str, str]]:
    return [(f"+{added:,}", "healthy_ink"), (f"−{removed:,}", "down_ink")] if added or removed else []


def _prompt_text(text: str) -> Prose:
    return _for_reading(Prose("Prompt", text))


def _for_reading(text: Prose) -> Prose:
    """Take a text out of the Tab order, which then leads only to what unfolds. A click still selects in it."""
    text.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
    return text


def _spaced(widget: QWidget, above: int = 3, below: int = 3) -> QWidget:
    inside = column(widget)
    inside.setContentsMargins(0, above, 0, below)
    return box(inside)
