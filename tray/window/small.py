"""The dialogs that need few words: a message, a crash report, and the menu for a tray that has none."""

import tkinter as tk
from typing import Any

from ...core.teams import messages
from ...core.teams.names import LEAD
from .dialog import Dialog


class MessageDialog(Dialog):
    def __init__(self, team: str, name: str) -> None:
        super().__init__(f"Message to {name}")
        self._team, self._name = team, name
        self.label(f"To {name}, in team {team}. It wakes {name} if need be.")
        self._text = self.text_box(8)
        self._text.focus_set()
        self.buttons({"Cancel": lambda: self.finish(None), "Send": self._send}, default="Send")

    def _send(self) -> None:
        text = self._text.get("1.0", "end-1c")
        self.say("Sending…")
        self.work(lambda: messages.send(self._team, LEAD, self._name, text))


class ReportDialog(Dialog):
    def __init__(self, text: str) -> None:
        super().__init__("Crash report")
        self._report = text
        self.text_box(26, text, width=92)
        self.buttons({"Copy": self._copy, "Close": lambda: self.finish(None)}, default="Copy")

    def _copy(self) -> None:
        self.root.clipboard_clear()
        self.root.clipboard_append(self._report)
        self.say("Copied. Paste it before you close this window.")


class MenuWindow(Dialog):
    def __init__(self, rows: list[dict[str, Any]]) -> None:
        super().__init__("OpenCode")
        self._menu = self._build(self.root, rows)

    def _build(self, parent: tk.Misc, rows: list[dict[str, Any]]) -> tk.Menu:
        menu = tk.Menu(parent, tearoff=False)
        for row in rows:
            text = "✓ " * bool(row["checked"]) + row["label"]
            if not text:
                menu.add_separator()
            elif row["children"]:
                menu.add_cascade(label=text, menu=self._build(menu, row["children"]))
            else:
                state: Any = "normal" if row["action"] else "disabled"
                menu.add_command(label=text, state=state, command=lambda row=row: self.finish(row["action"]))  # type: ignore[misc]
        return menu

    def run(self) -> Any:
        # Tk unmaps a menu before it runs the chosen command.
        self._menu.bind("<Unmap>", lambda _: self.root.after(200, self.root.quit))
        self._menu.tk_popup(*self.root.winfo_pointerxy())
        self.root.mainloop()
        return self.result
