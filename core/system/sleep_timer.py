"""A desktop's own sleep timer, where that takes no notice of the system's hold."""

from ..base.errors import TrayError

# How long before such a timer runs out we hold it off. The hold is looked at every ten seconds.
LEAD_SECONDS = 30


class MaySuspend(TrayError):
    """A timer is set, and we cannot hold it off."""

    def __init__(self, owner: str, remedy: str) -> None:
        self.gist = f"{owner}'s own timer may suspend this machine"
        super().__init__(f"{self.gist} while agents work. {remedy}")
