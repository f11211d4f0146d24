"""The StatusNotifierItem and its menu, as a host sees them over a real bus."""

import re
import types
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opencode_tray.core.base.problems import log_only
from opencode_tray.core.service import commands
from opencode_tray.core.state.messages import observations
from opencode_tray.core.system import activation
from opencode_tray.tray.icon import shells
from opencode_tray.tray.icon.notify.links import Links
from opencode_tray.tray.menu import clicks
from opencode_tray.tray.menu.build import view_of
from tests.support import needs
from tests.support.desktops import bus
from tests.support.states import KILLED, asked, changed, instance, play
from tests.support.waiting import wait_for

pytestmark = [pytest.mark.only_on("linux"), pytest.mark.programs]
ITEM, MENU = ("/StatusNotifierItem", "org.kde.StatusNotifierItem"), ("/Menu", "com.canonical.dbusmenu")


@pytest.fixture
def served(home):
    from jeepney import HeaderFields, MatchRule, message_bus
    from jeepney.io.blocking import open_dbus_connection

    needs.need("dbus-daemon", "dbus")
    bus.SessionBus(home, home.path / "bus").start()
    acted, repaints = [], []
    wiring = shells.Wiring(acted.append, log_only, Links(), print, print, print, lambda: repaints.append(1))
    shell = shells.choose(wiring, with_icon=True)
    name = wait_for(lambda: shell._bus.name)
    with (
        open_dbus_connection() as listener,
        listener.filter(rule := MatchRule(type="signal", sender=name), bufsize=999) as heard,
    ):
        listener.send_and_get_reply(message_bus.AddMatch(rule))

        def signals(member):
            """Since the last time. The reply to a ping comes after all that were sent before it."""
            for _ in range(2):
                listener.send_and_get_reply(session_message(name, "/", "org.freedesktop.DBus.Peer.Ping"))
            found = [each.body for each in heard if each.header.fields[HeaderFields.member] == member]
            heard.clear()
            return found

        def menu(method, signature, *arguments):
            return bus.call(name, *MENU, method, signature, arguments)

        def row(text, parent=0):
            children = (child for _, child in menu("GetLayout", "iias", parent, -1, [])[1][2])
            return next(number for number, properties, _ in children if text in properties.get("label", "  ")[1])

        def show(state):
            shell.show(view_of(state, False))

        yield types.SimpleNamespace(
            repaints=repaints, name=name, show=show, signals=signals, menu=menu, row=row, acted=acted, listener=listener
        )


def session_message(*arguments):
    from opencode_tray.core.system.terminals.session_bus import message

    return message(*arguments)


def test_it_describes_itself_and_serves_every_property_of_the_specification(served):
    served.show(play()[0])
    (xml,) = bus.call(served.name, ITEM[0], "org.freedesktop.DBus.Introspectable", "Introspect")
    item = ElementTree.fromstring(xml).find(f"interface[@name='{ITEM[1]}']")
    specified = "Category Id Title Status WindowId IconName IconPixmap OverlayIconName OverlayIconPixmap"
    specified += " AttentionIconName AttentionIconPixmap AttentionMovieName ToolTip ItemIsMenu Menu"
    assert {each.get("name") for each in item.findall("property")} >= set(specified.split())
    assert "Activate" not in [each.get("name") for each in item.findall("method")]
    assert bus.get(served.name, *ITEM, "ToolTip")[2] == "OpenCode is not running"
    served.show(play(instance(), observations.Exited("1", KILLED))[0])
    assert bus.get(served.name, *ITEM, "Status") == "NeedsAttention"
    wait_for(lambda: ("NeedsAttention",) in served.signals("NewStatus"))
    bus.call(served.name, *ITEM, "ProvideXdgActivationToken", "s", ("token",))
    assert (activation.take(), activation.take()) == ({"XDG_ACTIVATION_TOKEN": "token"}, {})


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ((ITEM[0], "org.freedesktop.DBus.Properties", "Get", "ss", (ITEM[1], "Missing")), "UnknownProperty"),
        ((ITEM[0], "org.freedesktop.DBus.Properties", "Set", "ssv", (ITEM[1], "Id", ("s", ""))), "PropertyReadOnly"),
        ((*ITEM, "Activate", "ii", (0, 0)), "UnknownMethod"),
        ((MENU[0], "org.example.Other", "GetLayout", "iias", (0, -1, [])), "UnknownInterface"),
        (("/Missing", MENU[1], "AboutToShow", "i", (0,)), "UnknownObject"),
        ((*MENU, "GetLayout", "s", ("0",)), "InvalidArgs"),
    ],
)
def test_a_wrong_call_gets_the_error_that_names_it(served, call, error):
    with pytest.raises(Exception, match=f"org.freedesktop.DBus.Error.{error}"):
        bus.call(served.name, *call)


def test_a_call_that_wants_no_reply_gets_none(served):
    from jeepney import MatchRule, MessageFlag

    silent = session_message(served.name, "/", "org.freedesktop.DBus.Peer.Ping")
    silent.header.flags |= MessageFlag.no_reply_expected
    with served.listener.filter(MatchRule(type="method_return")) as replies:
        served.listener.send(silent)
        served.signals("")
    assert not replies


def test_a_host_that_fetches_one_level_at_a_time_hears_of_each_submenu(served):
    state, _ = play(instance())
    served.show(state)
    mute = served.row("Mute")
    served.signals("")
    served.menu("GetLayout", "iias", 0, 1, [])
    assert mute in [parent for _, parent in served.signals("LayoutUpdated")]
    served.menu("GetLayout", "iias", mute, 1, [])
    assert (served.signals("LayoutUpdated"), served.menu("AboutToShow", "i", mute)) == ([], (False,))
    served.show(play(observations.Muted(2e9), state=state)[0])
    assert [parent for _, parent in served.signals("LayoutUpdated")] == [mute]
    assert served.menu("AboutToShowGroup", "ai", [0, mute, 9999]) == ([mute], [9999])


def test_a_weighty_row_that_has_just_moved_under_the_pointer_is_not_taken(served, monkeypatch):
    from opencode_tray.tray.icon.shells import dbusmenu

    def event(number, name):
        served.menu("Event", "isvu", number, name, ("i", 0), 0)

    monkeypatch.setattr(dbusmenu, "time", types.SimpleNamespace(monotonic=lambda: now))
    now, (state, _) = 1000, play(instance(), changed(asked(), asked("ls", "per_2")))
    served.show(state)
    event(session := served.row("2 requests"), "opened")
    served.show(play(observations.Answered("1", "per_1"), state=state)[0])
    allow, stop, go = (served.row(text, session) for text in ("Allow once", "Stop this turn", "Go to terminal"))
    for number in (allow, stop, go):
        event(number, "clicked")
    now += 2
    event(allow, "clicked")
    assert served.acted == [
        *[clicks.ClickedTooSoon()] * 2,
        commands.Focus("1", "ses_1"),
        commands.Decide("per_2", "once"),
    ]


@given(st.text("_ab", max_size=8))
def test_a_label_reads_as_it_is_on_each_kind_of_host(label):
    from opencode_tray.tray.icon.shells.dbusmenu import escaped

    assert re.sub("_([^_])", r"\1", escaped(label, for_gnome=True), count=1) == label
    assert re.sub("_(.)", r"\1", escaped(label, for_gnome=False)) == label


def test_a_menu_that_opens_is_drawn_anew(served):
    served.show(play(instance())[0])
    for call in (("AboutToShow", "i", 0), ("Event", "isvu", 0, "opened", ("s", ""), 0)):
        served.repaints.clear()
        served.menu(*call)
        assert served.repaints
