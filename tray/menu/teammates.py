"""The entry of a teammate. It stands for its server and its sessions too, living or dead."""

from collections.abc import Iterator

from ...core.service import team_commands
from ...core.state import views
from ...core.state.model import Ended, Instance, Member, Snapshot
from . import clicks, instances, sessions, work
from .requests import request_groups
from .rows import Entry, Rank, Row, Subject, item, note, short


def key_of(team: str, name: str) -> str:
    return f"member {team} {name}"


def _actions(member: Member, health: str, instance: Instance | None) -> list[Row]:
    who = member.teammate.team, member.teammate.name
    restart = item(instances.with_warning("Restart", instance), team_commands.RestartTeammate(*who))
    remove = item("Remove from the team", team_commands.KillTeammate(*who))
    talk = [item("Message…", clicks.write_to(key_of(*who))), item("Shut down", team_commands.ShutDownTeammate(*who))]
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
    results = {each.session: each for each in state.results if each.teammate == who}
    while_asleep = [views.result_tree(each) for each in results.values() if not views.host_of(state, each)]
    trees = sorted([*hosted, *cut_off, *while_asleep], key=lambda tree: sessions.rank_of(tree, results.get(tree.id)))
    result = results.get(trees[0].id) if trees else None
    rank = sessions.rank_of(trees[0], result) if trees else Rank.IDLE
    requests = [request for tree in trees for request in tree.requests]
    if ended:
        doing, rank = instances.how_it_ended(ended), Rank.DOWN if ended.alarm == "down" else Rank.TROUBLED
    elif instance:
        doing = sessions.doing(instance, trees[0], result) if trees else instances.trouble_of(instance) or doing
        rank = instances.rank_of(instance, rank)
    elif result:
        doing = work.NEW

    def groups() -> Iterator[list[Row]]:
        yield from request_groups(requests)
        yield from map(sessions.trouble_rows, trees)
        for tree in trees[:1]:
            yield from (work.reply_rows(tree, result), work.loop_rows(tree))
            yield [
                *(work.steering_rows(instance, tree, with_reply=False) if instance else []),
                *work.unread_rows(result),
            ]
        actions = _actions(member, health, instance)
        if ended:
            yield instances.recovery_rows(state, ended)
            actions = [row for row in actions if not isinstance(row.action, team_commands.RestartTeammate)]
        facts = [row for tree in trees[:1] for row in (*work.doing_rows(tree), *sessions.cost_rows(tree))]
        yield [*actions, note("team", f"In team {who.team}"), *facts]

    subject = Subject(instance, instance, tuple(trees), result, ended, member)
    marks = (f"team {short(who.team, 20)}",)
    return Entry(key_of(who.team, who.name), rank, who.name, member.role, doing, groups, subject, marks)
