"""Keeps an editable install of 0.1.0, which has packaging/dev on its path, running after a `git pull`."""

from pathlib import Path

__path__ = [str(Path(__file__).parents[3])]
