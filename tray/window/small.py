"""The dialogs that need few words: a message, a prompt, a reason, a report, and the menu for a tray that has none."""

import functools
import tkinter as tk
from collections.abc import Sequence

from ...core.base.text import clip
from ...core.service import client, commands, team_commands
from ...core.service.dialogs import Closed, MenuEntry, PromptForm, ReasonForm
from .dialog import Dialog


class MessageDialog(Dialog):
    def __init__(self, team: str, name: str) -> None:
        super().__init__(f"Message to {name}")
        self._team, self._name = team, name
        self.label(f"To {name}, in team {team}. It wakes {name} if need be.")
        self._text = self.text_box(8)
        self._text.focus_set()
        self.buttons({"Cancel": self.close, "Send": self._send}, default="Send")

    def _send(self) -> None:
        text = self._text.get("1.0", "end-1c")
        self.say("Sending…")
        self.work(lambda: Closed(message=client.send(team_commands.SendMessage(self._team, self._name, text))))


class PromptDialog(Dialog):
    def __init__(self, form: PromptForm) -> None:
        super().__init__(f"Reply to {form.title}")
        self._session = form.session
        if form.last_reply:
            self.label("It last said:")
            self.text_box(8, form.last_reply)
        self.label("Your reply:")
        self._text = self.text_box(8)
        self._text.focus_set()
        self.buttons({"Cancel": self.close, "Send": self._send}, default="Send")

    def _send(self) -> None:
        command = commands.Prompt(self._session, self._text.get("1.0", "end-1c"))

        def send() -> Closed:
            client.send(command)
            return Closed()

        self.say("Sending…")
        self.work(send)


class ReasonDialog(Dialog):
    def __init__(self, form: ReasonForm) -> None:
        super().__init__("Reject with a reason")
        self._request_id = form.request_id
        self.label(clip(form.action, 300))
        self.label("Tell the model why not, or what to do instead:")
        self._text = self.text_box(5)
        self._text.focus_set()
        self.buttons({"Cancel": self.close, "Reject": self._reject}, default="Reject")

    def _reject(self) -> None:
        self.finish(Closed(reply=commands.Decide(self._request_id, "reject", self._text.get("1.0", "end-1c").strip())))


class ReportDialog(Dialog):
    def __init__(self, text: str, title: str) -> None:
        super().__init__(title)
        self._report = text
        self.text_box(26, text, width=92)
        self.buttons({"Copy": self._copy, "Close": self.close}, default="Copy")

    def _copy(self) -> None:
        self.root.clipboard_clear()
        self.root.clipboard_append(self._report)
        self.say("Copied. Paste it before you close this window.")


class MenuWindow(Dialog):
    def __init__(self, entries: Sequence[MenuEntry]) -> None:
        super().__init__("OpenCode")
        self._menu = self._build(self.root, entries)

    def _build(self, parent: tk.Misc, entries: Sequence[MenuEntry]) -> tk.Menu:
        menu = tk.Menu(parent, tearoff=False)
        for entry in entries:
            text = f"✓ {entry.label}" if entry.checked else entry.label
            if not text:
                menu.add_separator()
            elif entry.children:
                menu.add_cascade(label=text, menu=self._build(menu, entry.children))
            elif entry.number is None:
                menu.add_command(label=text, state="disabled")
            else:
                menu.add_command(label=text, command=functools.partial(self.finish, Closed(chosen_number=entry.number)))
        return menu

    def run(self) -> Closed:
        # Tk unmaps a menu before it runs the chosen command.
        self._menu.bind("<Unmap>", lambda _: self.root.after(200, self.root.quit))
        self._menu.tk_popup(*self.root.winfo_pointerxy())
        self.root.mainloop()
        return self.result
