"""An entry's figures, subagents and process."""

from collections.abc import Sequence

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ....core.base.text import joined
from ....core.service import commands
from ....core.state.model import REOPEN_KEY
from ....core.state.model.details import ContextUse, Details
from ....core.state.model.session_trees import SessionTree
from ....core.wording.names import with_its_machine
from ....core.wording.numbers import briefly, price
from ....core.wording.sessions import trouble_of
from ....core.wording.summary import what_is_hidden
from ...menu.instances import facts_row
from ...menu.listing import LEFTOVERS
from ...menu.rows import Entry, Row, Subject
from ..link import Link
from ..parts import theme
from ..parts.charts import MemoryChart
from ..parts.layout import box, column, row, scrolled
from ..parts.notes import Figure
from ..parts.text import Prose
from ..quoting import with_quotes
from ..reading import Reading
from .entries import folder_of

_SUBAGENTS_LISTED = 20
_TONES: dict[str, theme.Tone] = {"failed": "down", "idle": "off"}
_INTRODUCTIONS = {
    LEFTOVERS: "An OpenCode that has ended started these, and they still run.\n",
    REOPEN_KEY: "These ran until the last logout or shutdown.\n",
}


class DetailsView(QWidget):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self._subject, self._key = Subject(), ""
        self._details, self._limits = Details(), dict[str, int]()
        self._reading = Reading[Details](self, link, self._take, lambda _why: None)
        self._figures = [Figure(caption, "well") for caption in ("Cost", "Tokens", "Context")]
        self._figure_row = box(row(*zip(self._figures, (3, 3, 4), strict=True)))
        self._about, self._facts, self._memory = Prose("About it"), Prose("Facts", look="muted"), MemoryChart()
        self._memory.setFixedHeight(110)
        self.setLayout(column(scrolled(column(self._about, self._figure_row, self._facts, self._memory, None, gap=16))))

    def show_entry(self, entry: Entry, rows: Sequence[Row]) -> None:
        if entry.key != self._key:
            self._key, self._details = entry.key, Details()
        subject = self._subject = entry.subject
        host, tree = subject.host, next(iter(subject.trees), None)
        about = subject.problem.text if subject.problem else _subagents_of(tree) if tree else _describe(entry, rows)
        self._about.show_text(about if tree else with_quotes(about))
        self._about.setVisible(bool(about))
        facts = [
            folder_of(entry),
            tree and f"Session {tree.id}",
            subject.member and f"In team {with_its_machine(subject.member.teammate.team)}",
            subject.process and facts_row(subject.process).label,
        ]
        self._facts.show_text("\n".join(each for each in facts if isinstance(each, str) and each))
        self._show()
        asked = commands.ReadDetails(host.key, tree.id if tree else None, tuple(self._limits)) if host else None
        self._reading.follow(asked, (host and host.rss_bytes, tree and (tree.state, tree.info.tokens)))

    def showEvent(self, event: QShowEvent) -> None:
        self._reading.again()
        super().showEvent(event)

    def _take(self, details: Details) -> None:
        if details.context and details.context.limit:
            self._limits[details.context.model] = details.context.limit
        self._details = details
        self._show()

    def _show(self) -> None:
        subject, details = self._subject, self._details
        self._figure_row.setVisible(bool(subject.trees))
        for tree in subject.trees[:1]:
            cost, tokens, context = self._figures
            cost.show_value(price(tree.info.cost))
            tokens.show_value(briefly(tree.info.tokens) if tree.info.tokens else "")
            context.show_value(self._context_words(details.context))
        self._memory.show_samples(details.memory_samples)
        self._memory.setVisible(len(details.memory_samples) > 1 and subject.process == subject.host)

    def _context_words(self, context: ContextUse | None) -> str:
        if context and (limit := self._limits.get(context.model)):
            share = context.tokens / limit
            return f"{f'{share:.0%}' if share >= 0.01 else '<1%'} of {briefly(limit)}"
        return briefly(context.tokens) if context else ""


def trouble_with(subject: Subject, is_waiting: bool) -> tuple[str, theme.Tone]:
    """What holds a session up or hides it, if anything, and how grave that is."""
    tree = next(iter(subject.trees), None)
    if subject.host and subject.host.health == "unresponsive":
        return "It does not answer, so what is shown here may be out of date.", "down"
    if tree and (trouble_of(tree) or tree.has_undismissed_loop):
        tone = "working" if is_waiting else _TONES.get(tree.state, "attention")
        return trouble_of(tree) or f"It keeps calling {tree.loop}", tone
    if tree and tree.state == "interrupted":
        return "Its process ended, or was reloaded, in the middle of this turn.", "attention"
    return with_quotes(what_is_hidden(subject.host)) if subject.host else "", "off"


def _describe(entry: Entry, rows: Sequence[Row]) -> str:
    """Describe an entry that has no session."""
    subject = entry.subject
    if subject.host:
        return "" if what_is_hidden(subject.host) else "No session has run here since the tray began to watch."
    if subject.member:
        return "A message wakes it." if subject.member.phase == "sleeping" else ""
    return "\n".join([_INTRODUCTIONS.get(entry.key, ""), *(each.label for each in rows if not each.action)])


def _subagents_of(tree: SessionTree) -> str:
    subagents = sorted((each for each in tree.family if each.id != tree.id), key=lambda each: not each.is_active)
    lines = [
        joined("Subagent", each.info.title, each.work.calls[-1].summary if each.work.calls else each.activity)
        for each in subagents[:_SUBAGENTS_LISTED]
    ]
    return "\n".join([*lines, *([f"and {len(subagents) - len(lines)} more"] if len(subagents) > len(lines) else [])])
