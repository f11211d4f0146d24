"""What the menu says of an instance, living or dead, and what it offers for one."""

from ...core.base.text import clock, count, joined, megabytes
from ...core.service import commands
from ...core.state import views
from ...core.state.model import REOPEN_KEY, Ended, Instance, Snapshot, far_machine_of
from ...core.state.model.session_trees import SessionTree, build_trees
from ...core.wording.names import KIND_NAMES, ending_in_short, name_of, on
from ...core.wording.obstacles import obstacle_to_restart
from ...core.wording.summary import what_is_hidden
from . import clicks
from .rows import NAME_LIMIT, Entry, Rank, Row, Subject, item, note, paragraph, short

_OFFERS_LISTED = 8


def trouble_of(instance: Instance) -> str:
    """The instance's own trouble in a few words, if any. It is shown in place of its sessions' state."""
    if instance.health == "unresponsive":
        return "not answering"
    if instance.health in ("starting", "locked", "suspended"):
        return instance.health
    return "sessions out of sight" if instance.sight == "lost" else ""


def memory_warning(instance: Instance) -> str:
    return f"{megabytes(instance.rss_bytes or 0)} (high)" if instance.memory_high else ""


def rank_of(instance: Instance, otherwise: Rank) -> Rank:
    if instance.health == "unresponsive" and not instance.dismissed:
        return min(Rank.DOWN, otherwise)
    if instance.sight == "lost" or (instance.memory_high and not instance.dismissed):
        return min(Rank.TROUBLED, otherwise)
    return otherwise


def distinguishing_labels(instance: Instance, directory: str | None) -> tuple[str, ...]:
    return parent_folder_label(directory), KIND_NAMES[instance.kind], f"PID {instance.pid}" if instance.pid else ""


def parent_folder_label(directory: str | None) -> str:
    """Name the parent folder, which tells two projects of one name apart."""
    above = (directory or "").replace("\\", "/").rstrip("/").split("/")[-2:-1]
    return f"in {short(above[0], 20)}" if any(above) else ""


def with_cut_off_warning(text: str, instance: Instance | None) -> str:
    busy = views.busy_count(instance) if instance else 0
    return f"{text} (cuts off {count(busy, 'session')})" if busy else text


def restart_row(instance: Instance, text: str, resume: bool = False) -> Row:
    """The row that restarts an instance. It says so if that opens a window, which takes the keyboard."""
    if instance.needs_a_window:
        return item(f"{text} in a new window", commands.RestartInAWindow(instance.key, resume))
    return item(text, commands.Restart(instance.key, resume))


def noun_for(instance: Instance) -> str:
    return "service" if instance.supervisor == "service" else KIND_NAMES[instance.kind]


def process_rows(instance: Instance) -> list[Row]:
    noun = noun_for(instance)
    rows = []
    if (instance.health == "unresponsive" or instance.memory_high) and not instance.dismissed:
        rows.append(item("Dismiss the warning", commands.Dismiss(instance.key)))
    if instance.url and not far_machine_of(instance.key):
        rows.append(item("Open in browser", commands.OpenInBrowser(instance.key)))
    if views.can_be_restarted(instance):
        rows.append(restart_row(instance, with_cut_off_warning(f"Restart {noun}", instance)))
    if instance.process and instance.kind != "desktop":
        rows.append(item(with_cut_off_warning(f"Stop {noun}", instance), commands.Stop(instance.key)))
    return rows


def rows_on_what_is_hidden(instance: Instance) -> list[Row]:
    return paragraph("hidden", what_is_hidden(instance))


def facts_row(instance: Instance) -> Row:
    facts = joined(
        KIND_NAMES[instance.kind].capitalize(),
        f"PID {instance.target}" if instance.pid else "",
        f"port {instance.port}" if instance.port else "",
        instance.version,
        megabytes(instance.rss_bytes) if instance.rss_bytes else "",
    )
    return note("facts", facts)


def needs_a_row(instance: Instance) -> bool:
    """Whether an instance with no session to show is listed. One that serves others is only if something is wrong."""
    is_well = instance.health == "starting" or not (trouble_of(instance) or what_is_hidden(instance))
    serves_others = instance.kind == "serve" and instance.supervisor in ("service", "parent")
    # The turn of a 2.x script has a row already, as a session of the service.
    is_a_client = instance.kind == "run" and instance.generation.terminal_is_client and not instance.supervisor
    return not (serves_others or is_a_client) or instance.memory_high or not is_well


def service_rows(state: Snapshot) -> list[Row]:
    """The rows for 2.x's service, which as a rule has no entry."""
    services = (each for each in state.instances.values() if each.supervisor == "service")
    return [
        row
        for each in services
        for row in (note(each.key, joined(name_of(each), each.version, f"PID {each.pid}")), *process_rows(each))
    ]


def go_label(instance: Instance) -> str:
    """An editor's agent has no terminal. Going to it raises the editor that started it."""
    return "Go to editor" if instance.kind == "acp" else "Go to terminal"


def instance_entry(instance: Instance) -> Entry:
    """The entry of an instance that no session's entry stands for."""
    is_service = instance.supervisor == "service"
    doing = trouble_of(instance) or (
        "idle" if instance.sight in ("stream", "log", "database") and not is_service else "running"
    )
    go = item("Show Desktop" if instance.kind == "desktop" else go_label(instance), commands.Focus(instance.key))
    return Entry(
        key=instance.key,
        rank=rank_of(instance, Rank.BACKGROUND if is_service else Rank.IDLE),
        name=name_of(instance),
        title="",
        doing=joined(doing, memory_warning(instance)),
        groups=lambda: ([go], [facts_row(instance), *rows_on_what_is_hidden(instance)], process_rows(instance)),
        subject=Subject(instance, instance),
        marks=distinguishing_labels(instance, instance.directory),
    )


def recovery_rows(state: Snapshot, ended: Ended) -> list[Row]:
    if ended.is_restarting:
        return [note("restarting", restarting_text(ended.will_resume).capitalize())]
    instance, cut_off = ended.instance, len(views.interrupted_by(state, ended))
    if obstacle := obstacle_to_restart(instance):
        rows = paragraph("obstacle", obstacle)
    else:
        resume = restart_row(instance, f"Restart and resume {count(cut_off, 'session')}", resume=True)
        rows = [*([resume] if cut_off else []), restart_row(instance, "Restart")]
    details = [item("Details", clicks.show_report(instance.key, instance.target))] if ended.deserves_a_report else []
    return [*rows, *details, item("Dismiss", commands.Dismiss(instance.key))]


def restarting_text(will_resume: bool) -> str:
    return "restarting, will resume" if will_resume else "restarting"


def rank_of_an_end(ended: Ended) -> Rank:
    if ended.is_restarting:
        return Rank.WORKING
    return Rank.DOWN if ended.alarm == "down" else Rank.TROUBLED


def sessions_of(state: Snapshot, ended: Ended) -> tuple[SessionTree, ...]:
    """The sessions that an instance's end cut off, or else those that it had. The first stands for it."""
    cut_off = [views.interrupted_tree(each) for each in views.interrupted_by(state, ended)]
    trees = cut_off or build_trees(ended.instance.sessions)
    return tuple(sorted(trees, key=lambda tree: (tree.is_active, tree.since), reverse=True))


def task_of(state: Snapshot, ended: Ended) -> str:
    is_shared = ended.instance.supervisor == "service"  # whose idle sessions may be of any project
    return next((tree.title for tree in sessions_of(state, ended) if not is_shared or tree.state != "idle"), "")


def how_it_ended(ended: Ended) -> str:
    if ended.is_restarting:
        return restarting_text(ended.will_resume)
    if ended.intent == "restart":
        return f"stopped for a restart {clock(ended.time)}"
    if ended.unwatched:
        return "ended unwatched" if far_machine_of(ended.instance.key) else "ended while the tray was off"
    how = ending_in_short(ended.ending).removeprefix("was ") if ended.alarm else "ended while working"
    return f"{how} {clock(ended.time)}"


def ended_entry(state: Snapshot, ended: Ended) -> Entry:
    instance = ended.instance
    return Entry(
        key=f"ended {instance.key} {ended.time}",
        rank=rank_of_an_end(ended),
        name=name_of(instance),
        title=task_of(state, ended),
        doing=how_it_ended(ended),
        groups=lambda: [recovery_rows(state, ended)],
        subject=Subject(ended=ended, left_behind=sessions_of(state, ended)),
        marks=distinguishing_labels(instance, instance.directory),
    )


def reopen_entry(state: Snapshot) -> Entry:
    def failures(ended: Ended) -> list[str]:
        return [f"{short(tree.title, NAME_LIMIT)} failed" for tree in views.failed_in(ended)]

    ends = views.reopenable(state)
    cut_off = sum(len(views.interrupted_by(state, each)) for each in ends)
    resume = item(f"Reopen and resume {count(cut_off, 'session')}", commands.Reopen(resume=True))
    reopen = [*([resume] if cut_off else []), item("Reopen", commands.Reopen())]
    if windowed := [each.instance for each in ends if each.instance.needs_a_window]:
        one_by_one = [restart_row(each, f"Reopen {short(name_of(each))}") for each in windowed[:_OFFERS_LISTED]]
        reopen = [*(reopen if len(windowed) < len(ends) else []), *one_by_one]
    obstacles = [obstacle_to_restart(each.instance) or "" for each in ends]
    choices = [
        *(paragraph("obstacle", obstacles[0]) if obstacles and all(obstacles) else reopen),
        item("Dismiss", commands.Dismiss(REOPEN_KEY)),
    ]
    names = [
        note(each.instance.key, joined(short(name_of(each.instance)), KIND_NAMES[each.instance.kind], *failures(each)))
        for each in ends[:_OFFERS_LISTED]
    ]
    rank = Rank.TROUBLED if cut_off or any(map(failures, ends)) else Rank.WORKING
    machines = {far_machine_of(each.instance.key) for each in ends}
    title = on(f"{count(len(ends), 'instance')} to reopen", machines.pop() if len(machines) == 1 else None)
    return Entry(REOPEN_KEY, rank, title, "", "", lambda: (choices, names))
