"""The entries of sessions. Each also stands for the process that the user sees it in."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...core.base.text import count, joined
from ...core.service import commands
from ...core.state import views
from ...core.state.model import Instance, Interrupted, Result, Snapshot, far_machine_of
from ...core.state.model.session_trees import SessionState, SessionTree
from ...core.state.views.worth_a_look import collisions_of
from ...core.wording.names import name_of, project_name
from ...core.wording.numbers import price
from ...core.wording.sessions import trouble_of
from . import clicks, instances, waits, work
from .requests import gist_of, request_rows, wording
from .rows import Entry, Installed, Rank, Row, Subject, item, note, paragraph, short

RANKS: dict[SessionState, Rank] = {
    "needs_permission": Rank.WAITING,
    "needs_answer": Rank.WAITING,
    "interrupted": Rank.TROUBLED,
    "failed": Rank.TROUBLED,
    "retrying": Rank.TROUBLED,
    "stalled": Rank.TROUBLED,
    "working": Rank.WORKING,
    "idle": Rank.IDLE,
}


def doing(
    state: Snapshot, instance: Instance, tree: SessionTree, result: Result | None, is_a_gist: bool = False
) -> str:
    """What a session is doing. Its gist has none of the agent's own words, so it is always short."""
    if trouble := instances.trouble_of(instance):
        return trouble
    if tree.requests:
        what = gist_of(tree.requests) if is_a_gist or tree.requests[1:] else short(wording(tree.requests[0]), 36)
    elif tree.state == "working" and tree.has_undismissed_loop:
        what = "in a loop"
    elif tree.state == "working" and tree.call and not is_a_gist:
        what = work.call_text(tree.call, 28)
    elif waiting := waits.waiting_text(state, tree):
        what = waiting
    elif tree.state == "idle" and result:
        what = work.NEW
    else:
        what = "stopped in a loop" if tree.state == "idle" and tree.work.ended_in_a_loop else tree.state
        what = "stopped" if what == "idle" and tree.trouble else what
    return joined(what, work.risky_mark(tree, result), work.progress_text(tree))


def rank_of(state: Snapshot, tree: SessionTree, result: Result | None) -> Rank:
    if tree.state == "failed" and views.carries_on_at(state, tree.id):
        return Rank.WORKING
    if tree.state == "working" and tree.has_undismissed_loop:
        return Rank.TROUBLED
    return Rank.NEW if result and tree.state == "idle" else RANKS[tree.state]


def trouble_rows(state: Snapshot, tree: SessionTree, host: Instance | None = None) -> list[Row]:
    rows = paragraph(f"trouble {tree.id}", trouble_of(tree), 4, clicks.show(tree.id))
    rows += waits.carry_on_rows(state, tree, host)
    if tree.state == "interrupted" and not tree.ran_confined:
        rows.append(item("Resume", commands.Resume(tree.id)))
    if tree.state in ("failed", "interrupted") and not views.carries_on_at(state, tree.id):
        rows.append(item("Dismiss", commands.Dismiss(tree.id)))
    return rows


def cost_rows(tree: SessionTree) -> list[Row]:
    tokens = tree.info.tokens
    spent = joined(price(tree.info.cost), f"{tokens:,} tokens" if tokens else "")
    return [note("cost", spent)] if spent else []


def will_resume(state: Snapshot, tree: SessionTree) -> bool:
    return tree.state == "interrupted" and any(each.id == tree.id and each.will_resume for each in state.interrupted)


def _plugin_row(installed: Installed) -> Row:
    if installed.plugin:
        return note("plugin", "To answer from the tray, start this terminal again")
    return item("Answer from the tray", commands.InstallPlugin())


def _entry(state: Snapshot, installed: Installed, host: Instance, seen_in: Instance, tree: SessionTree) -> Entry:
    result, is_resuming = views.unread(state, tree.id), will_resume(state, tree)
    held = [each for each in state.held_prompts if each.session == tree.id]

    def groups() -> Iterator[list[Row]]:
        yield request_rows(tree.requests)
        yield work.risky_rows(tree, result)
        yield work.collision_rows(tree, collisions_of(state, tree.id))
        yield work.reply_rows(tree, result)
        yield work.loop_rows(tree)
        yield [
            *([] if is_resuming else trouble_rows(state, tree, host)),
            item(instances.go_label(host), commands.Focus(host.key, tree.id)),
            *work.changes_rows(tree, result),
            *work.steering_rows(host, tree),
            *work.unread_rows(result),
            *([_plugin_row(installed)] if views.needs_the_plugin(host) and not far_machine_of(host.key) else []),
        ]
        yield [
            *work.held_rows(held),
            *work.doing_rows(tree),
            *cost_rows(tree),
            instances.facts_row(seen_in),
            *instances.rows_on_what_is_hidden(host),
        ]
        yield instances.process_rows(seen_in)

    def words(is_a_gist: bool) -> str:
        what = instances.restarting_text(True) if is_resuming else doing(state, host, tree, result, is_a_gist)
        what = joined(what, "shares a file" if collisions_of(state, tree.id) else "")
        return joined(what, f"{count(len(held), 'prompt')} held" if held else "", instances.memory_warning(seen_in))

    return Entry(
        key=f"{host.key} {tree.id}",
        rank=Rank.WORKING if is_resuming else rank_of(state, tree, result),
        name=name_of(host, tree.info.directory),
        title=tree.title,
        doing=words(is_a_gist=False),
        groups=groups,
        subject=Subject(host, seen_in, (tree,), result),
        marks=instances.distinguishing_labels(seen_in, tree.info.directory or host.directory),
        gist=words(is_a_gist=True),
    )


def _in_order(oldest_first: Sequence[SessionTree]) -> list[SessionTree]:
    """Sort busy sessions by urgency and then oldest first, so a new request moves no other. Then idle, newest first."""
    busy = sorted((tree for tree in oldest_first if tree.state != "idle"), key=lambda tree: RANKS[tree.state])
    return [*busy, *(tree for tree in reversed(oldest_first) if tree.state == "idle")]


def live_entries(state: Snapshot, installed: Installed) -> Iterator[Entry]:
    """Yield an entry for each session outside the teams, and for each such instance that has none to show."""
    everyone = views.outside_teams(state)
    terminals = [each for each in everyone if each.kind == "tui" and each.generation.terminal_is_client]
    # With two in one folder, nothing says which shows which session.
    folders = Counter(each.directory for each in terminals)
    clients = {each.directory: each for each in terminals if folders[each.directory] == 1}
    stood_for: set[str] = set()
    for host in everyone:
        for tree in _in_order(views.trees_of(state, host)):
            is_shared = host.supervisor in ("service", "parent")
            seen_in = clients.get(tree.info.directory, host) if is_shared else host
            entry = _entry(state, installed, host, seen_in, tree)
            is_an_earlier_one = entry.rank == Rank.IDLE and seen_in.key in stood_for
            stood_for.add(seen_in.key)
            yield replace(entry, rank=Rank.BACKGROUND if is_an_earlier_one else instances.rank_of(seen_in, entry.rank))
    others = (each for each in everyone if each.key not in stood_for)
    yield from map(instances.instance_entry, filter(instances.needs_a_row, others))


def orphan_entry(state: Snapshot, session: Interrupted) -> Entry:
    """The entry of an interrupted session whose instance we no longer remember."""
    tree, name = views.interrupted_tree(session), project_name(session.info.directory)
    subject, marks = Subject(trees=(tree,)), (instances.parent_folder_label(session.info.directory),)
    if session.will_resume:
        doing = instances.restarting_text(True)
        rows = [note("restarting", doing.capitalize())]
        return Entry(session.id, Rank.WORKING, name, tree.title, doing, lambda: [rows], subject, marks)
    return Entry(
        session.id, Rank.TROUBLED, name, tree.title, tree.state, lambda: [trouble_rows(state, tree)], subject, marks
    )


def result_entry(result: Result) -> Entry:
    """The entry of an unread result whose instance has ended."""
    tree, name = views.result_tree(result), project_name(result.info.directory)
    return Entry(
        key=f"result {tree.id}",
        rank=Rank.NEW,
        name=name,
        title=tree.title,
        doing=joined(work.NEW, work.risky_mark(tree, result)),
        groups=lambda: [
            work.risky_rows(tree, result),
            work.reply_rows(tree, result),
            [*work.changes_rows(tree, result), *work.unread_rows(result)],
        ],
        subject=Subject(trees=(tree,), result=result),
        marks=(instances.parent_folder_label(result.info.directory),),
    )
