"""Real Linux desktops with no screen. Each fills an Xvfb of its own, and has a bus of its own."""

from tests.support.desktops.gnome import Gnome
from tests.support.desktops.plasma import Plasma
from tests.support.desktops.sway import Sway
from tests.support.desktops.xfce import Xfce

KINDS = {"xfce": Xfce, "gnome": Gnome, "plasma": Plasma, "sway": Sway}
