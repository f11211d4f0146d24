"""What the monitor keeps about an instance outside the snapshot: its secrets and its bulk.

It stays in memory only, and outlives the instance for as long as that can be restarted.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..opencode.api import Api
from ..state.model import Instance, ProcessId

_MEMORY_SAMPLES = 120


@dataclass(frozen=True, repr=False)
class Origin:
    """How it was started."""

    program: Path
    arguments: tuple[str, ...]
    folder: str | None
    environment: Mapping[str, str]


@dataclass(repr=False)
class Dossier:
    instance: Instance  # as it was found
    origin: Origin | None = None
    api: Api | None = None
    log_run: str | None = None
    descendants: set[ProcessId] = field(default_factory=set)
    memory: list[tuple[float, int]] = field(default_factory=list)
    passwords: list[str] = field(default_factory=list)  # to keep them out of its report
    viewers: dict[str | None, ProcessId | None] = field(default_factory=dict)  # that we opened, by session

    @property
    def environment(self) -> Mapping[str, str]:
        return self.origin.environment if self.origin else {}

    def note_memory(self, moment: float, size: int) -> None:
        """Spans the whole life in bounded space, by merging the closest samples and keeping their peak."""
        samples = [*self.memory, (moment, size)]
        if len(samples) > _MEMORY_SAMPLES:
            at = min(range(1, len(samples) - 2), key=lambda index: samples[index + 1][0] - samples[index - 1][0])
            samples[at : at + 2] = [(samples[at + 1][0], max(samples[at][1], samples[at + 1][1]))]
        self.memory = samples
