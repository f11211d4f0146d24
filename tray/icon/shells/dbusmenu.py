"""A pystray menu, served as com.canonical.dbusmenu."""

import threading
from collections.abc import Callable
from typing import Any

from jeepney import DBusAddress, new_signal

from ..dbus import Bus

PATH = "/Menu"
_SELF = DBusAddress(PATH, interface="com.canonical.dbusmenu")
_PROPERTIES = {
    "Version": ("u", 3),
    "Status": ("s", "normal"),
    "TextDirection": ("s", "ltr"),
    "IconThemePath": ("as", []),
}
_SEPARATOR_IDS = 2**30

Properties = dict[str, tuple[str, Any]]
_Node = tuple[Properties, list[int], Any]  # with its children's ids and its item


def answer_for_properties(properties: Properties, method: str, arguments: Any) -> tuple[str, tuple[Any, ...]] | None:
    if method == "GetAll":
        return "a{sv}", (properties,)
    return ("v", (properties[arguments[1]],)) if method == "Get" and arguments[1] in properties else None


def _properties(item: Any) -> Properties:
    properties: Properties = {"label": ("s", item.text.replace("_", "__")), "enabled": ("b", item.enabled)}
    if item.submenu is not None:
        properties["children-display"] = ("s", "submenu")
    if item.checked is not None:
        properties.update({"toggle-type": ("s", "checkmark"), "toggle-state": ("i", int(item.checked))})
    return properties


class DbusMenu:
    def __init__(self, bus: Bus, click: Callable[[Any], object]) -> None:
        self._bus, self._click = bus, click
        self._lock = threading.Lock()  # the painter updates these two, and the bus answers from them
        self._nodes: dict[int, _Node] = {0: ({}, [], None)}
        self._revision = 1
        bus.serve(PATH, self._answer)

    def update(self, menu: Any) -> None:
        """Says only what changed, which is what keeps an open menu open."""
        nodes: dict[int, _Node] = {}

        def add(number: int, properties: Properties, item: Any, submenu: Any) -> int:
            children: list[int] = []
            for child in submenu.items if submenu is not None else ():
                if hasattr(child, "number"):
                    children.append(add(child.number, _properties(child), child, child.submenu))
                else:
                    children.append(add(_SEPARATOR_IDS + children[-1], {"type": ("s", "separator")}, None, None))
            nodes[number] = (properties, children, item)
            return number

        add(0, {"children-display": ("s", "submenu")}, None, menu)
        with self._lock:
            old, self._nodes = self._nodes, nodes
            kept = [number for number in nodes if number in old]
            if has_new_layout := any(nodes[number][1] != old[number][1] for number in kept):
                self._revision += 1
        if changed := [(number, nodes[number][0]) for number in kept if nodes[number][0] != old[number][0]]:
            self._bus.send(new_signal(_SELF, "ItemsPropertiesUpdated", "a(ia{sv})a(ias)", (changed, [])))
        if has_new_layout:
            self._bus.send(new_signal(_SELF, "LayoutUpdated", "ui", (self._revision, 0)))

    def _answer(self, method: str, arguments: Any) -> tuple[str, tuple[Any, ...]] | None:
        with self._lock:
            nodes, revision = self._nodes, self._revision

        def layout(number: int, depth: int) -> tuple[int, Properties, list[Any]]:
            properties, children, _ = nodes.get(number, ({}, [], None))
            return number, properties, [("(ia{sv}av)", layout(each, depth - 1)) for each in children if depth]

        match method:
            case "GetLayout":
                return "u(ia{sv}av)", (revision, layout(arguments[0], arguments[1]))
            case "GetGroupProperties":
                return "a(ia{sv})", ([(each, nodes[each][0]) for each in arguments[0] or nodes if each in nodes],)
            case "GetProperty" if arguments[0] in nodes:
                return answer_for_properties(nodes[arguments[0]][0], "Get", arguments)
            case "Event" | "EventGroup":
                for number, event, *_ in [arguments] if method == "Event" else arguments[0]:
                    if event == "clicked" and number in nodes and nodes[number][2]:
                        self._click(nodes[number][2])
                return ("", ()) if method == "Event" else ("ai", ([],))
            case "AboutToShow":
                return "b", (False,)
            case "AboutToShowGroup":
                return "aiai", ([], [])
        return answer_for_properties(_PROPERTIES, method, arguments)
