"""Choosing among the models that OpenCode itself lists."""

import contextlib
import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from ..base import markers, paths
from ..base.errors import BadInput, TrayError
from ..opencode import binary, credentials, server
from ..opencode.api import Api, ModelChoice, ModelInfo
from ..opencode.probe import api_for
from ..opencode.v1 import database
from ..system import process, programs
from . import store


def choose(
    models: Sequence[ModelInfo], default: str | None, wanted: str, effort: str | None, prefer_speed: bool
) -> ModelChoice:
    if not models:
        raise BadInput("OpenCode lists no model. Connect a provider with `opencode auth login`.")
    if wanted in ("", "auto"):
        usual = next((each for each in models if each.choice.name == default), models[0])
        siblings = [each for each in models if each.choice.provider == usual.choice.provider and each.uses_tools]
        # OpenCode gives no speeds; a provider's cheapest model is nearly always its fastest.
        fitting = [*sorted(siblings, key=lambda each: each.output_cost), usual] if prefer_speed else [usual, *siblings]
    else:
        fitting = [each for each in models if each.choice.name == wanted]
        fitting = fitting or [each for each in models if each.choice.model == wanted]
        if len(fitting) != 1:
            names = [each.choice.name for each in fitting or models]
            near = ", ".join(difflib.get_close_matches(wanted[:200], names, 3, 0))
            raise BadInput(f"{wanted[:80]!r} is not one of OpenCode's models. Try {near}, or see `opencode models`.")
    if found := next((each for each in fitting if not effort or effort in each.variants), None):
        return replace(found.choice, variant=effort or None)
    offered = ", ".join(fitting[0].variants) or "none"
    raise BadInput(f"{fitting[0].choice.name} has no reasoning effort {effort!r} (it has: {offered}). Leave it out.")


@contextlib.contextmanager
def first_start_alone() -> Iterator[None]:
    """Servers that start together on a new database collide, so the one that makes it goes first."""
    with store.locked(paths.state_dir() / "first-start.lock", 300):
        if not database.path_for(programs.clean_environment()).exists():
            yield
            return
    yield


def api_of(started: server.Server) -> Api:
    if api := api_for(started.endpoint, started.reading):
        return api
    raise TrayError(f"OpenCode {started.reading.version} is not one that we can drive. Upgrade opencode-tray.")


def available(folder: str) -> list[ModelInfo]:
    """Asks a server of our own, which takes a few seconds to start."""
    program, port = binary.find(), server.free_port()
    secret = credentials.as_environment(server.new_password())
    environment = {**programs.environment_for(program), **secret, markers.HELPER: "1"}
    with contextlib.ExitStack() as stack:
        stack.enter_context(first_start_alone())
        started = server.start(Path(program), server.private_arguments(port), folder, environment, port)
        stack.callback(lambda: process.end([started.process, *process.descendants_of(started.process)]))
        return api_of(started).models(folder)[0]
