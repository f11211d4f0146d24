"""A team's task files."""

import contextlib
import copy
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..base import stored
from ..state.team_orders import TaskChange
from ..state.team_records import Task
from . import roster, store, task_graph
from .task_graph import Tasks


class _Counter(stored.Stored, frozen=True):
    highest_id: int = 0


def _counter_path(team: str) -> Path:
    return store.tasks_dir(team) / ".highest-id"  # not *.json, which the other server takes for a task


def read_all(team: str) -> Tasks:
    roster.read(team)
    tasks: Tasks = {}
    files = (path for path in store.tasks_dir(team).glob("*.json") if path.stem.isdecimal())
    for path in sorted(files, key=lambda path: int(path.stem)):
        with contextlib.suppress(FileNotFoundError):
            task = store.read(path, Task, {"description": "", "status": "pending", "blocks": [], "blockedBy": []})
            tasks[path.stem] = {**task, "id": path.stem}
    return tasks


@contextlib.contextmanager
def _editing(team: str) -> Iterator[Tasks]:
    roster.read(team)
    folder = store.tasks_dir(team)
    with store.locked(folder / ".lock"):
        before = read_all(team)
        after = copy.deepcopy(before)
        yield after
        changed = [task for key, task in after.items() if task != before.get(key)]
        for task in changed:
            store.check_text(json.dumps(task, ensure_ascii=False), "task")
        if gone := before.keys() - after.keys():
            stored.save(_counter_path(team), _Counter(_highest_id(team, before)))
        # If we are killed part-way, a new status stands before the links that follow from it.
        for task in sorted(changed, key=lambda task: task["status"] == (before.get(task["id"]) or task)["status"]):
            store.write(folder / f"{task['id']}.json", task)
        for key in gone:
            (folder / f"{key}.json").unlink()


def _highest_id(team: str, tasks: Tasks) -> int:
    """A deleted task's id is never given out again."""
    return max([(stored.load(_counter_path(team), _Counter) or _Counter()).highest_id, *map(int, tasks)])


def create(team: str, subject: str, description: str, active_form: str, metadata: dict[str, Any] | None) -> Task:
    with _editing(team) as tasks:
        key = str(_highest_id(team, tasks) + 1)
        tasks[key] = {
            "id": key,
            "subject": "",
            "description": "",
            "activeForm": "",
            "status": "pending",
            "blocks": [],
            "blockedBy": [],
        }
        change = TaskChange(subject=subject, description=description, active_form=active_form, metadata=metadata)
        return task_graph.apply(tasks, key, change, "")


def update(team: str, task_id: str, change: TaskChange, actor: str) -> tuple[Task, list[Task]]:
    """The task as it now is, and those that the change set free."""
    with _editing(team) as tasks:
        if change.owner:
            roster.member(team, change.owner)
        blocked = [task for task in tasks.values() if task_graph.open_blockers(tasks, task)]
        task = task_graph.apply(tasks, task_id, change, actor)
        return task, [each for each in blocked if each is not task and not task_graph.open_blockers(tasks, each)]


def release(team: str, owner: str) -> None:
    with _editing(team) as tasks:
        task_graph.release(tasks, owner)
