"""What each generation of OpenCode can do. No other code reads a version."""

from ..state.model import Generation

FIRST = Generation(
    1, terminal_runs_sessions=True, lists_by_folder=True, waits_for_tools=True, viewer_misses_waiting_requests=True
)
SECOND = Generation(2, terminal_is_client=True, invents_password=True, links_to_sessions=True)
# Its events might mean something else. So its process and health are watched, and it can be stopped and
# restarted; but its sessions are hidden, and it cannot be a teammate.
UNKNOWN_GENERATION = Generation()

_BY_NUMBER = {each.number: each for each in (FIRST, SECOND)}
_PREVIEW = "0.0.0-"


def by_number(number: int | None) -> Generation:
    return _BY_NUMBER.get(number, UNKNOWN_GENERATION)


def of_version(version: str | None, answered_as: Generation | None = None) -> Generation:
    """`answered_as` is the generation whose API gave the version, if it came from a server."""
    if not version:
        return UNKNOWN_GENERATION
    if version.startswith(_PREVIEW):
        return answered_as or FIRST
    major = version.partition(".")[0]
    claimed = by_number(int(major)) if major.isdecimal() else UNKNOWN_GENERATION
    return claimed if answered_as in (None, claimed) else UNKNOWN_GENERATION
