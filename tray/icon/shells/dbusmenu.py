"""A pystray menu, served as com.canonical.dbusmenu."""

import math
import re
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from jeepney import DBusAddress, new_signal
from msgspec import Struct

from ...menu.clicks import SETTLE_SECONDS
from ..dbus.bus import Bus
from ..dbus.objects import Interface, Method, Properties, Refusal

PATH, _NAME = "/Menu", "com.canonical.dbusmenu"
_SELF = DBusAddress(PATH, interface=_NAME)
_PROPERTIES: Properties = {
    "Version": ("u", 3),
    "Status": ("s", "normal"),
    "TextDirection": ("s", "ltr"),
    "IconThemePath": ("as", []),
}
_SIGNALS = {"ItemsPropertiesUpdated": "a(ia{sv}) a(ias)", "LayoutUpdated": "u i", "ItemActivationRequested": "i u"}
_ROOT = 0
_SEPARATOR_IDS = 2**30


class _Node(Struct, frozen=True):
    properties: Properties
    children: list[int] = []
    item: Any = None


def escaped(label: str, for_gnome: bool) -> str:
    """Double underscores, since a single one marks a shortcut key. GNOME's extension undoes only the first pair."""
    return re.sub("_(?=[^_])", "__", label, count=1) if for_gnome else label.replace("_", "__")


class DbusMenu:
    def __init__(self, bus: Bus, click: Callable[[Any, bool], object], on_opening: Callable[[], object]) -> None:
        """Serve the menu on `bus`. `click` gets the item, and whether it had only just moved under the pointer."""
        self._bus, self._click, self._on_opening = bus, click, on_opening
        self._lock = threading.Lock()  # the painter updates what follows, and the bus answers from it
        self._nodes = {_ROOT: _Node({})}
        self._revision = 1
        self._unfetched: set[int] = set()  # parents whose children have changed since the host last asked
        self._open: set[int] = set()
        self._moved_at: dict[int, float] = {}  # of the items that were in view when their place may have changed
        methods = {
            "GetLayout": Method("i i as", "u (ia{sv}av)", self._get_layout),
            "GetGroupProperties": Method("ai as", "a(ia{sv})", self._get_group_properties),
            "GetProperty": Method("i s", "v", self._get_property),
            "Event": Method("i s v u", "", self._event),
            "EventGroup": Method("a(isvu)", "ai", self._event_group),
            "AboutToShow": Method("i", "b", lambda number: (bool(self._about_to_show([number])[0]),)),
            "AboutToShowGroup": Method("ai", "ai ai", self._about_to_show),
        }
        bus.serve(PATH, Interface(_NAME, methods, lambda: _PROPERTIES, _SIGNALS))

    def update(self, menu: Any, for_gnome: bool) -> None:
        """Replace the menu. Only the changes are announced, which keeps an open menu open."""
        nodes = _nodes_of(menu, for_gnome)
        with self._lock:
            old, self._nodes = self._nodes, nodes
            kept = [number for number in nodes if number in old]
            parents = [number for number in kept if nodes[number].children != old[number].children]
            self._revision += bool(parents)
            new_parents = (number for number in nodes if number not in old and nodes[number].children)
            self._unfetched = {*parents, *new_parents, *(self._unfetched & nodes.keys())}
            self._open &= nodes.keys()
            # On GNOME a submenu unfolds in place, and so moves with the rows above it.
            shifted = self._open if for_gnome and _ROOT in parents else self._open.intersection(parents)
            self._moved_at = {number: moment for number, moment in self._moved_at.items() if number in nodes}
            self._moved_at.update({child: time.monotonic() for parent in shifted for child in nodes[parent].children})
        changed = [number for number in kept if nodes[number].properties != old[number].properties]
        if changed:
            updated = [(number, nodes[number].properties) for number in changed]
            lost = {number: sorted(old[number].properties.keys() - nodes[number].properties) for number in changed}
            removed = [(number, names) for number, names in lost.items() if names]
            self._bus.send(new_signal(_SELF, "ItemsPropertiesUpdated", "a(ia{sv})a(ias)", (updated, removed)))
        self._announce(parents)

    def _announce(self, parents: Sequence[int]) -> None:
        for parent in parents:
            self._bus.send(new_signal(_SELF, "LayoutUpdated", "ui", (self._revision, parent)))

    def _get_layout(self, top: int, depth: int, _wanted: list[str]) -> tuple[Any, ...]:
        """Answer GetLayout, always with every property: GNOME asks for few, and relies on getting the labels too."""
        cut_off = []

        def layout(number: int, depth: int) -> tuple[int, Properties, list[Any]]:
            node = self._nodes.get(number, _Node({}))  # it may have gone since the host heard of it
            if depth:
                self._unfetched.discard(number)
            elif node.children and number != top:
                cut_off.append(number)
            return number, node.properties, [("(ia{sv}av)", layout(each, depth - 1)) for each in node.children if depth]

        with self._lock:
            reply = self._revision, layout(top, depth)
        # Plasma would fetch a submenu only after placing it, empty, where it then grows off the screen.
        self._bus.after_the_reply(lambda: self._announce(cut_off))
        return reply

    def _get_group_properties(self, numbers: list[int], _wanted: list[str]) -> tuple[Any, ...]:
        nodes = self._nodes
        return ([(number, nodes[number].properties) for number in numbers or nodes if number in nodes],)

    def _get_property(self, number: int, name: str) -> tuple[Any, ...]:
        node = self._nodes.get(number)
        if not node or name not in node.properties:
            raise Refusal("InvalidArgs", f"Item {number} has no property {name}.")
        return (node.properties[name],)

    def _about_to_show(self, numbers: list[int]) -> tuple[list[int], list[int]]:
        self._on_opening()
        with self._lock:
            return [n for n in numbers if n in self._unfetched], [n for n in numbers if n not in self._nodes]

    def _event(self, number: int, event: str, _data: object, _time: int) -> None:
        with self._lock:
            node = self._nodes.get(number)
            has_just_moved = time.monotonic() - self._moved_at.get(number, -math.inf) < SETTLE_SECONDS
            if event == "opened":
                self._open.add(number)
            elif event == "closed":
                self._open.discard(number)
            elif event == "clicked":
                self._open.clear()
        if event == "opened":
            self._on_opening()
        if event == "clicked" and node and node.item:
            self._click(node.item, has_just_moved)

    def _event_group(self, events: list[tuple[int, str, object, int]]) -> tuple[list[int]]:
        for event in events:
            self._event(*event)
        return ([number for number, *_ in events if number not in self._nodes],)


def _nodes_of(menu: Any, for_gnome: bool) -> dict[int, _Node]:
    nodes = {}

    def add(number: int, properties: Properties, item: Any, submenu: Any) -> int:
        children: list[int] = []
        for child in submenu.items if submenu is not None else ():
            if hasattr(child, "number"):
                children.append(add(child.number, _properties(child, for_gnome), child, child.submenu))
            else:
                children.append(add(_SEPARATOR_IDS + children[-1], {"type": ("s", "separator")}, None, None))
        nodes[number] = _Node(properties, children, item)
        return number

    add(_ROOT, {"children-display": ("s", "submenu")}, None, menu)
    return nodes


def _properties(item: Any, for_gnome: bool) -> Properties:
    properties: Properties = {"label": ("s", escaped(item.text, for_gnome))}
    if for_gnome or not item.enabled:  # it is the default and costly to send, but GNOME keeps what it last got
        properties["enabled"] = ("b", item.enabled)
    if item.submenu is not None:
        properties["children-display"] = ("s", "submenu")
    if item.checked is not None:
        properties.update({"toggle-type": ("s", "checkmark"), "toggle-state": ("i", int(item.checked))})
    return properties
