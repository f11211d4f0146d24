"""The reducer for what the teams' files say."""

from collections.abc import Sequence

from msgspec.structs import replace

from . import observations as seen
from .endings import UNKNOWN
from .events import make_team_event
from .model import Event, EventName, Instance, Snapshot, Teammate
from .reduce_exits import reduce_exit
from .team_views import member_named, on_the_service
from .views import instance_of


def reduce_members(state: Snapshot, read: seen.MembersRead, now: float) -> tuple[Snapshot, list[Event]]:
    known = _remembered(state) if isinstance(read, seen.FirstMembersRead) else {each.teammate for each in state.members}
    gone = known - {each.teammate for each in read.members}
    state = replace(
        state,
        members=read.members,
        mail=read.mail,
        worktrees=read.worktrees,
        ended=tuple(each for each in state.ended if each.instance.teammate not in gone),
        interrupted=tuple(each for each in state.interrupted if each.teammate not in gone),
        results=tuple(each for each in state.results if each.teammate not in gone),
    )
    return _with_the_unseen_deaths(credited(state, [])[0], now)


def _remembered(state: Snapshot) -> set[Teammate]:
    named = (
        *(each.instance.teammate for each in state.ended),
        *(each.teammate for each in state.interrupted),
        *(each.teammate for each in state.results),
    )
    return set(filter(None, named))


def _with_the_unseen_deaths(state: Snapshot, now: float) -> tuple[Snapshot, list[Event]]:
    """Of servers that no tray ever saw running."""
    dead = {each.process.key: each for each in state.members if each.process and each.has_died_unasked}
    told = {*state.known_dead, *state.instances, *(each.instance.key for each in state.ended)}
    events: list[Event] = []
    for key, member in dead.items() if state.settings.opencode.enabled else ():
        if key not in told:
            instance = Instance(key, "serve", member.directory, member.process, teammate=member.teammate)
            state, new = reduce_exit(state, instance, seen.Exited(key, UNKNOWN, unwatched=True), now)
            events += new
    return replace(state, known_dead=tuple(dead)), events


def credited(state: Snapshot, events: Sequence[Event]) -> tuple[Snapshot, list[Event]]:
    """A teammate's session on the service is known as such only from the team's files."""
    if not (hosted := on_the_service(state)):
        return state, list(events)
    results = tuple(replace(each, teammate=hosted.get(each.session, each.teammate)) for each in state.results)
    return replace(state, results=results), [
        replace(each, team=who.team, name=who.name) if (who := hosted.get(each.session or "")) else each
        for each in events
    ]


def message_event(state: Snapshot, wrote: seen.Wrote, now: float) -> Event:
    who = wrote.teammate
    member, instance = member_named(state, who), instance_of(state, who)
    return make_team_event(
        EventName.TEAMMATE_MESSAGE,
        who,
        (member.project or member.directory) if member else None,
        now,
        pid=instance.pid if instance else None,
        text="" if state.settings.sessions.private else wrote.text,
    )


def with_mail_seen(state: Snapshot, read: seen.MailSeen) -> Snapshot:
    """Who has read a report has no need of the reply that followed it."""
    mail = (
        replace(each, unread=0) if each.teammate == read.teammate and each.latest == read.up_to else each
        for each in state.mail
    )
    return replace(
        state, mail=tuple(mail), results=tuple(each for each in state.results if each.teammate != read.teammate)
    )
