"""The entry of a teammate. It stands for its server and its sessions too, living or dead."""

from collections.abc import Iterator

from ....core.service import team_commands
from ....core.state import views
from ....core.state.model import Ended, Instance, Member, Snapshot
from . import clicks, instances, sessions
from .requests import request_groups
from .rows import Entry, Rank, Row, item, joined, note, short


def _actions(member: Member, health: str, instance: Instance | None) -> list[Row]:
    who = member.teammate.team, member.teammate.name
    restart = item(instances.with_warning("Restart", instance), team_commands.RestartTeammate(*who))
    remove = item("Remove from the team", team_commands.KillTeammate(*who))
    talk = [item("Message…", clicks.WriteMessage(*who)), item("Shut down", team_commands.ShutDownTeammate(*who))]
    if health == "dead":
        return [restart, remove]
    if member.phase == "foreign":
        return [*talk, remove]
    kill = item(instances.with_warning("Force kill", instance), team_commands.KillTeammate(*who))
    return [item("Go to terminal", team_commands.ShowTeammate(*who)), *talk, *([restart] * (health == "hung")), kill]


def member_entry(state: Snapshot, member: Member, ended: Ended | None) -> Entry:
    who, instance = member.teammate, views.instance_of(state, member.teammate)
    health, doing = views.member_status(state, member)
    hosted = views.trees_of(state, instance) if instance else []
    cut_off = [views.interrupted_tree(each) for each in views.unhosted(state) if each.teammate == who and not ended]
    trees = sorted([*hosted, *cut_off], key=lambda tree: sessions.RANKS[tree.state])
    rank = sessions.RANKS[trees[0].state] if trees else Rank.IDLE
    requests = [request for tree in trees for request in tree.requests]
    if ended:
        doing, rank = instances.how_it_ended(ended), Rank.DOWN if ended.alarm == "down" else Rank.TROUBLED
    elif instance:
        doing = sessions.doing(instance, trees[0]) if trees else instances.trouble_of(instance) or doing
        rank = instances.rank_of(instance, rank)

    def groups() -> Iterator[list[Row]]:
        yield from request_groups(requests)
        yield from map(sessions.trouble_rows, trees)
        actions = _actions(member, health, instance)
        if ended:
            yield instances.recovery_rows(state, ended)
            actions = [row for row in actions if not isinstance(row.action, team_commands.RestartTeammate)]
        yield [*actions, note("team", f"In team {who.team}"), *(sessions.cost_rows(trees[0]) if trees else [])]

    text = joined(short(who.name, instances.NAME_LIMIT), member.role, doing)
    return Entry(
        f"member {who.team} {who.name}",
        rank,
        text,
        groups,
        (f"team {short(who.team, 20)}",),
        sessions.waits_since(requests),
    )
