"""Raising a window on X11. Wayland allows no such thing."""

from Xlib import X, display
from Xlib.protocol.event import ClientMessage

from ..inspection import ancestry, environment_of


def raise_window(pid: int) -> bool:
    connection = display.Display()
    root = connection.screen().root

    def values(window: object, name: str) -> list[int]:
        found = connection.create_resource_object("window", window).get_full_property(connection.get_atom(name), 0)
        return list(found.value) if found else []

    windows = values(root.id, "_NET_CLIENT_LIST")
    # One terminal process may own many windows; the variable, where there is one, says which.
    own_window = environment_of(pid).get("WINDOWID")
    named = [window for window in windows if str(window) == own_window]
    owned = (w for process in ancestry(pid) for w in windows if values(w, "_NET_WM_PID") == [process.pid])
    target = named[0] if named else next(owned, None)
    if target is None:
        return False
    from_a_pager = (32, [2, X.CurrentTime, 0, 0, 0])
    message = ClientMessage(window=target, client_type=connection.get_atom("_NET_ACTIVE_WINDOW"), data=from_a_pager)
    root.send_event(message, X.SubstructureRedirectMask | X.SubstructureNotifyMask)
    connection.sync()
    return True
