"""What the dialogs share."""

import contextlib
import queue
import tkinter as tk
from collections.abc import Callable, Mapping
from tkinter import font, ttk

from ...core.base import paths
from ...core.base.errors import TrayError, explain
from ...core.base.text import clip, one_line, printable
from ...core.base.threads import start_thread
from ...core.service.dialogs import Closed

GAP = 8
_ERROR_COLOUR = "#c62828"


class Dialog:
    def __init__(self, title: str) -> None:
        try:
            self.root = tk.Tk(className=paths.APP)
        except tk.TclError as error:
            raise TrayError(f"No window can be opened ({error}). Use the command line.") from None
        self.result = Closed()
        self.root.withdraw()
        self.root.title(clip(one_line(title), 100))
        if self.root.tk.call("tk", "windowingsystem") == "x11":  # elsewhere the default theme is the system's own
            ttk.Style().theme_use("clam")
        self.body = ttk.Frame(self.root, padding=2 * GAP)
        self.body.pack(fill="both", expand=True)
        self._buttons: list[ttk.Button] = []
        self._status = ttk.Label(self.body, wraplength=520)
        self._from_threads: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._is_working = False
        self.root.bind("<Escape>", lambda _: self.close())
        self.root.protocol("WM_DELETE_WINDOW", self.close)

    def run(self) -> Closed:
        self.root.update_idletasks()
        left = (self.root.winfo_screenwidth() - self.root.winfo_reqwidth()) // 2
        top = (self.root.winfo_screenheight() - self.root.winfo_reqheight()) // 3
        self.root.geometry(f"+{max(0, left)}+{max(0, top)}")
        self.root.deiconify()
        self.root.lift()
        self._take_from_threads()
        self.root.mainloop()
        return self.result

    def close(self) -> None:
        self.finish(Closed())

    def finish(self, result: Closed) -> None:
        if not self._is_working:  # half a spawn must not be abandoned
            self.result = result
            self.root.destroy()

    def label(self, text: str) -> None:
        ttk.Label(self.body, text=printable(clip(text, 2000)), wraplength=520).pack(anchor="w", pady=(GAP, 2))

    def text_box(self, lines: int, fixed: str | None = None, width: int = 72) -> tk.Text:
        """With `fixed`, it shows that text, whole and unchangeable."""
        frame = ttk.Frame(self.body)
        frame.pack(fill="both", expand=True)
        face = font.nametofont("TkTextFont" if fixed is None else "TkFixedFont")
        box = tk.Text(frame, height=lines, width=width, font=face, padx=4, pady=4, wrap="word", undo=fixed is None)
        bar = ttk.Scrollbar(frame, command=box.yview)
        bar.pack(side="right", fill="y")
        box.pack(fill="both", expand=True)
        box.insert("1.0", printable(fixed or ""))
        box.configure(yscrollcommand=bar.set, state="normal" if fixed is None else "disabled")
        box.bind("<Tab>", lambda _: self._focus_after(box))
        return box

    @staticmethod
    def _focus_after(widget: tk.Misc) -> str:
        (widget.tk_focusNext() or widget).focus_set()
        return "break"

    def buttons(self, actions: Mapping[str, Callable[[], object]], default: str | None = None) -> None:
        """The default answers to Ctrl+Enter."""
        self._status.pack(anchor="w", pady=(GAP, 0))
        bar = ttk.Frame(self.body)
        bar.pack(anchor="e", pady=(GAP, 0))
        for text, action in actions.items():
            self._buttons.append(
                ttk.Button(bar, text=text, command=action, default="active" if text == default else "normal")
            )
            self._buttons[-1].pack(side="left", padx=(GAP, 0))
            if text == default:
                self.root.bind("<Control-Return>", lambda _, button=self._buttons[-1]: button.invoke())  # type: ignore[misc]
        self.root.bind_class("Text", "<Control-Return>", lambda _: None)

    def say(self, text: str, is_error: bool = False) -> None:
        self._status.configure(text=printable(text), foreground=_ERROR_COLOUR if is_error else "")

    def from_thread(self, action: Callable[[], object]) -> None:
        self._from_threads.put(action)

    def work(self, job: Callable[[], Closed]) -> None:
        """Closes the dialog if the job succeeds. If not, says why and keeps what was typed."""

        def settle(result: Closed, failure: str | None) -> None:
            self._set_working(False)
            if failure:
                self.say(failure, is_error=True)
            else:
                self.finish(result)

        def attempt() -> None:
            try:
                result, failure = job(), None
            except Exception as error:
                result, failure = Closed(), explain(error)
            self.from_thread(lambda: settle(result, failure))

        self._set_working(True)
        start_thread("dialog", attempt)

    def _set_working(self, is_working: bool) -> None:
        self._is_working = is_working
        for button in self._buttons:
            button.state(["disabled" if is_working else "!disabled"])

    def _take_from_threads(self) -> None:
        self.root.after(50, self._take_from_threads)
        with contextlib.suppress(queue.Empty, tk.TclError):
            while True:
                self._from_threads.get_nowait()()
